//! `/land pr` runs the check, pushes the branch and opens a pull request. Running it again completes whatever is left.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, anyhow, bail};

use super::check::{ask_for_consent, load_check, require_check};
use super::commit_offer::explain_or_offer;
use super::gh::{PullRequest, open_pull_request};
use super::location::Location;
use super::obstacles::explain;
use super::report::report;
use super::running::{run_git, tell};
use crate::git::worktree::{FeatureBranch, LandingError, NewFiles, Push};
use crate::protocol::{Choice, ConfirmedAction, LandingKind, MenuKind, Reply, WorktreeStep};
use crate::server::effects::queue_block::QueueBlock;
use crate::server::effects::shell::{ShellEnd, ShellEntry};
use crate::server::handlers::call::Call;
use crate::server::state::lanes::Lane;
use crate::util::files::fingerprint;
use crate::util::process::off_thread;
use crate::util::text::{head_and_tail, pluralize};

const KIND: LandingKind = LandingKind::PullRequest;
/// The longest list of commits in the question. It is enough for several thousand commits.
const LIST_BYTES: usize = 300_000;

struct Plan {
    push: Push,
    check: Option<String>,
}

/// Either a push that can be made, or a question that the user has to answer first.
enum Planned {
    Ready(Box<Plan>),
    Question(Reply),
}

/// Offers to commit any uncommitted changes, or else asks whether to push.
pub async fn ask(call: &Call<'_>, message: Option<String>) -> Result<Reply> {
    let location = Location::of(call).await?;
    match feature_branch(call, &location, NewFiles::Refuse).await {
        Ok(_) => ask_to_push(call, None).await,
        Err(error) => explain_or_offer(call, &location, KIND, message, error).await,
    }
}

/// Asks whether to push to `remote`, or to the branch's usual remote.
pub async fn ask_to_push(call: &Call<'_>, remote: Option<String>) -> Result<Reply> {
    let location = Location::of(call).await?;
    match plan(call, &location, remote).await {
        Ok(Planned::Ready(plan)) => Ok(question(call, &plan)),
        Ok(Planned::Question(question)) => Ok(question),
        Err(error) => explain(call, KIND, error),
    }
}

/// Pushes to `remote` and opens the pull request. If the push is no longer the one that was shown, asks again.
pub async fn push(call: &Call<'_>, remote: String, shown: &str) -> Result<Reply> {
    let location = Location::of(call).await?;
    let _lock = call.server.enter(Lane::Landing(fingerprint(&location.top))).await;
    let tabs = location.tabs(&call.server.state());
    let _block = QueueBlock::of(call.server, tabs);
    let pushed = async {
        let plan = match plan(call, &location, Some(remote)).await? {
            Planned::Ready(plan) if digest(&plan) == shown => plan,
            Planned::Ready(plan) => {
                tell(
                    call,
                    "Nothing was pushed, because the branch or the remote changed after Friday asked you.",
                )?;
                return Ok(question(call, &plan));
            }
            Planned::Question(question) => return Ok(question),
        };
        check_and_push(call, &location, &plan).await?;
        Ok(conclude(call, plan.push).await?)
    };
    report(call, &location, KIND, pushed.await).await
}

/// New files may stay behind only if there is no check. A check would see them, although they are not pushed.
fn new_files(check: Option<&str>) -> NewFiles {
    if check.is_some() {
        NewFiles::Refuse
    } else {
        NewFiles::Allow
    }
}

async fn feature_branch(
    call: &Call<'_>,
    location: &Location,
    new_files: NewFiles,
) -> Result<FeatureBranch, LandingError> {
    location.check_idle(call, KIND.refusal())?;
    let top = location.top.clone();
    off_thread(move || {
        let branch = FeatureBranch::of(&top)?;
        branch.check_is_committed(new_files)?;
        Ok(branch)
    })
    .await?
}

async fn plan(call: &Call<'_>, location: &Location, remote: Option<String>) -> Result<Planned, LandingError> {
    let check = load_check(location).await?;
    let branch = feature_branch(call, location, new_files(check.as_deref())).await?;
    if let Some(question) = ask_for_consent(call, location, KIND, check.as_deref()) {
        return Ok(Planned::Question(question));
    }
    let Some(remote) = remote.or_else(|| branch.usual_remote.clone()) else {
        return Ok(Planned::Question(ask_for_remote(call, &branch)));
    };
    let entry = ShellEntry::begin(call.server, call.conversation()?, &format!("git ls-remote {remote}"))?;
    let stop = entry.stop_token();
    let env = call.caller.info.env.clone();
    let planned = off_thread(move || Push::plan(branch, &remote, &env, &stop)).await;
    let planned = planned.unwrap_or_else(|error| Err(error.into()));
    if entry.end_with(&planned) == ShellEnd::Stopped {
        return Err(anyhow!("Stopped. Nothing was pushed.").into());
    }
    let push = planned?;
    let check = check.filter(|_| !push.is_repeated);
    Ok(Planned::Ready(Box::new(Plan { push, check })))
}

fn ask_for_remote(call: &Call, FeatureBranch { remotes, .. }: &FeatureBranch) -> Reply {
    let text = format!(
        "This repository has several remotes: {}. To choose one for all branches, run \
         `git config remote.pushDefault NAME`.",
        remotes.join(", ")
    );
    let choice = |name: &String| {
        let step = WorktreeStep::AskToPush(Some(name.clone()));
        Choice::new(name, "", call.request(ConfirmedAction::Worktree(step)))
    };
    let choices = remotes.iter().map(choice).chain([Choice::cancel()]).collect();
    Reply::dialog("Push to which remote?", text, MenuKind::Problem, choices)
}

fn question(call: &Call, plan: &Plan) -> Reply {
    let step = WorktreeStep::Push {
        remote: plan.push.remote.name.clone(),
        shown: digest(plan),
    };
    let (title, label) = if plan.push.is_needed() {
        ("Push this branch?", "Push and open a pull request")
    } else {
        ("Open a pull request?", "Open a pull request")
    };
    Reply::confirm(
        title,
        describe(plan),
        label,
        call.request(ConfirmedAction::Worktree(step)),
    )
}

/// Returns a short text that changes if the commit, or anything that the question says, changes.
fn digest(plan: &Plan) -> String {
    let mut hasher = DefaultHasher::new();
    (&plan.push.head, describe(plan)).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

fn describe(Plan { push, check }: &Plan) -> String {
    let Push { remote, target, .. } = push;
    let FeatureBranch { name, base, .. } = &push.branch;
    let place = format!("{} ({})", remote.name, remote.url);
    let condition = if check.is_some() { ", if the check passes" } else { "" };
    let mut lines = vec![if push.is_needed() {
        format!("This pushes {name} to {place}{condition}.")
    } else {
        format!("{name} is already on {place}, so there is nothing to push.")
    }];
    let mut add_list = |commits: &[String], heading: &dyn Fn(String) -> String| {
        if !commits.is_empty() {
            lines.push(heading(pluralize(commits.len(), "commit")));
            lines.push(head_and_tail(&commits.join("\n"), LIST_BYTES).into_owned());
        }
    };
    add_list(&push.own, &|count| format!("It publishes {count}:"));
    add_list(&push.inherited, &|count| {
        format!(
            "It also publishes {count} from {base} that {} does not have:",
            remote.name
        )
    });
    add_list(&push.replaced, &|count| {
        format!("It removes {count} that Friday pushed earlier from the remote branch:")
    });
    let elsewhere = if target == remote {
        String::new()
    } else {
        format!(" on {} ({})", target.name, target.url)
    };
    lines.push(format!(
        "The pull request goes to {}{elsewhere}, with the title \"{}\".",
        push.target_base, push.title
    ));
    lines.join("\n")
}

async fn check_and_push(call: &Call<'_>, location: &Location, Plan { push, check }: &Plan) -> Result<(), LandingError> {
    if let Some(check) = check {
        require_check(call, location, KIND, check).await?;
    }
    let env = call.caller.info.env.clone();
    let new_files = new_files(check.as_deref());
    let planned = push.clone();
    let command = off_thread(move || {
        planned.check_unchanged(new_files, &env)?;
        let command = planned.is_needed().then(|| planned.begin(&env));
        Ok::<_, LandingError>(command.transpose()?)
    });
    let Some(command) = command.await?? else {
        return Ok(());
    };
    let line = format!("git push {} {}", push.remote.name, push.branch.name);
    let run = run_git(call, &location.top, &line, command).await?;
    match run.end {
        ShellEnd::Succeeded => {}
        ShellEnd::Failed => return Err(anyhow!("{}{}", run.output_for(call), push.explain_failure(&run.output)).into()),
        ShellEnd::Stopped => return Err(anyhow!("The push was stopped. Run /land pr to finish it.").into()),
    }
    let env = call.caller.info.env.clone();
    let pushed = push.clone();
    Ok(off_thread(move || pushed.end(&run.output, &env)).await??)
}

/// Opens the pull request for a branch that has been pushed, and reports the result.
async fn conclude(call: &Call<'_>, push: Push) -> Result<Reply> {
    let name = &push.branch.name;
    let remote = &push.remote.name;
    let pushed = if push.is_needed() {
        format!("Pushed {name} to {remote}, now at {:.10}.", push.head)
    } else {
        format!("{name} is up to date on {remote}.")
    };
    let entry = ShellEntry::begin(call.server, call.conversation()?, "gh pr create")?;
    let opened = open_pull_request(&push, &call.caller.info.env, &entry.stop_token()).await;
    entry.end_with(&opened);
    let printed = off_thread(move || push.printed_link()).await?;
    let by_hand = if printed.is_some() {
        "Open the pull request with this link:"
    } else {
        "Git printed no link, so open the pull request on the remote's website."
    };
    let (result, link) = match opened {
        Ok(PullRequest::Opened(link)) => ("Opened a pull request:".to_owned(), Some(link)),
        Ok(PullRequest::AlreadyOpen(link)) => ("Its pull request is already open:".to_owned(), Some(link)),
        Ok(PullRequest::GhIsMissing) => (format!("gh is not installed. {by_hand}"), printed),
        Ok(PullRequest::OtherForge) => (by_hand.to_owned(), printed),
        Err(error) => {
            let or_link = printed.map(|link| format!(", or use this link:\n{link}"));
            let or_link = or_link.as_deref().unwrap_or(".");
            bail!("{pushed} No pull request was opened.\n{error:#}\nTo open it, run /land pr again{or_link}");
        }
    };
    let text = format!("{pushed}\n{result}");
    let link = link.unwrap_or_default();
    if call.caller.info.abilities.is_interactive {
        return Ok(Reply::done(format!("{text}\n{link}").trim_end()));
    }
    // A script gets only the link on standard output, and nothing there if there is no link.
    tell(call, &text)?;
    Ok(Reply::done(link))
}
