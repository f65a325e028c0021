//! `/land` rebases the branch, runs the check, fast-forwards the base and removes the worktree.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::check::{ask_for_consent, may_run, require_check};
use super::commit_offer::explain_or_offer;
use super::consent::{self, CHECK};
use super::location::Location;
use super::remove::{Removal, lost_files, try_to_remove, warn_of};
use super::report::report;
use super::running::tell;
use super::{landing_text, pull_request};
use crate::config::RepositoryConfig;
use crate::git::Memo;
use crate::git::worktree::{self, Landing, LandingError};
use crate::model::{Readiness, Timing};
use crate::project::trust::Runner;
use crate::protocol::{
    Choice, Command, ConfirmedAction, LandingKind, MenuKind, NewPrompt, Reply, Request, WorktreeStep,
};
use crate::server::effects::queue_block::QueueBlock;
use crate::server::handlers::call::{Call, offer};
use crate::server::handlers::prompts;
use crate::server::handlers::trust::ask_to_trust_git;
use crate::server::state::all::State;
use crate::server::state::lanes::Lane;
use crate::util::files::fingerprint;
use crate::util::process::off_thread;
use crate::util::text::pluralize;

/// The maximum number of attempts to rebase and run the check command. Another attempt is needed if the base branch
/// gets new commits during the check.
const ATTEMPTS: usize = 3;

struct Plan {
    landing: Landing,
    /// The check command. It is `None` if the repository has none, or if there is nothing to land.
    check: Option<String>,
}

fn step(call: &Call, step: WorktreeStep) -> Request {
    call.request(ConfirmedAction::Worktree(step))
}

/// Asks the first question of a landing. `message` is for the commit that is offered if there are uncommitted changes.
pub async fn ask_to_land(call: &Call<'_>, kind: LandingKind, message: Option<String>) -> Result<Reply> {
    let again = Command::land(kind, message.clone());
    if kind == LandingKind::PullRequest {
        return match ask_to_trust_git(call, Runner::GitPush, again).await? {
            Some(question) => Ok(question),
            None => pull_request::ask(call, message).await,
        };
    }
    let location = Location::of_worktree(call).await?;
    if let Some(question) = ask_to_trust_git(call, Runner::GitLanding, again).await? {
        return Ok(question);
    }
    match question(call, &location).await {
        Ok(question) => Ok(question),
        Err(error) => explain_or_offer(call, &location, kind, message, error).await,
    }
}

async fn question(call: &Call<'_>, location: &Location) -> Result<Reply, LandingError> {
    let Plan { landing, check } = plan(call, location).await?;
    if let Some(question) = ask_for_consent(call, location, LandingKind::Local, check.as_deref()) {
        return Ok(question);
    }
    let files = lost_files(call, location).await?;
    let mut text = landing_text::question(&landing, check.as_deref());
    let (title, label) = if landing.commits.is_empty() {
        ("Remove this worktree?", "Remove the worktree")
    } else {
        ("Land this branch?", "Land")
    };
    if !landing.commits.is_empty() && has_conflicts(location).await? {
        text += &format!(
            "\nThe branch conflicts with {}. The landing will stop there, and offer to let the agent resolve that.",
            landing.base
        );
    }
    let comments = location.unsent_comments(&call.server.state());
    if comments > 0 {
        text += &format!("\nThis worktree still has {}.", pluralize(comments, "unsent comment"));
    }
    if !files.is_empty() {
        text += &format!("\n{}", warn_of(&files));
    }
    Ok(Reply::confirm(
        title,
        text,
        label,
        step(
            call,
            WorktreeStep::Land {
                head: landing.head,
                base: landing.base,
                files,
            },
        ),
    ))
}

async fn has_conflicts(location: &Location) -> Result<bool> {
    let Location { main, top, .. } = location.clone();
    let found = off_thread(move || worktree::readiness(&main, &top, None, &Memo::default())).await?;
    Ok(matches!(found, Ok(Readiness::Ready(work)) if work.conflicts_with.is_some()))
}

async fn plan(call: &Call<'_>, location: &Location) -> Result<Plan, LandingError> {
    location.check_idle(call, "Not landed")?;
    check_not_busy(call, &location.main)?;
    let location = location.clone();
    off_thread(move || {
        let check = RepositoryConfig::load(&location.main)?.check;
        let landing = Landing::plan(&location.main, &location.top)?;
        let check = if landing.commits.is_empty() { None } else { check };
        Ok(Plan { landing, check })
    })
    .await?
}

fn check_not_busy(call: &Call<'_>, checkout: &Path) -> Result<()> {
    let state = call.server.state();
    let mut there = state
        .tabs
        .iter()
        .filter(|tab| state.projects.checkout(tab.project()) == Some(checkout));
    if let Some(reason) = there.find_map(|tab| state.why_tab_is_busy(tab, call.caller.audience())) {
        bail!("Not landed. {reason}");
    }
    Ok(())
}

pub async fn agree_to_check(call: &Call<'_>, kind: LandingKind, check: String) -> Result<Reply> {
    consent::give(call.server, &Location::of(call).await?, CHECK, check).await?;
    ask_to_land(call, kind, None).await
}

pub async fn abort_rebase(call: &Call<'_>) -> Result<Reply> {
    let location = Location::of_worktree(call).await?;
    let env = call.caller.info.env.clone();
    let landing_lock = call.server.enter(Lane::Landing(fingerprint(&location.main))).await;
    location.check_idle(call, "Nothing was changed")?;
    off_thread(move || worktree::abort_rebase(&location.main, &location.top, &env)).await??;
    drop(landing_lock);
    ask_to_land(call, LandingKind::Local, None).await
}

/// Lands the commit `head` on the branch `base`. If the worktree has changed since the user confirmed, asks for
/// confirmation again.
pub async fn land(call: &Call<'_>, head: &str, base: &str, agreed: &[String]) -> Result<Reply> {
    let server = call.server;
    let location = Location::of_worktree(call).await?;
    tell(call, &format!("Landing on {base}…"))?;
    let _landing_lock = server.enter(Lane::Landing(fingerprint(&location.main))).await;
    let tabs = location.tabs(&server.state());
    let _block = QueueBlock::of(server, tabs);
    let landed = async {
        let Plan { landing, check } = plan(call, &location).await?;
        let has_consent = check.as_ref().is_none_or(|check| may_run(call, &location, check));
        if landing.head != head || landing.base != base || !has_consent {
            return question(call, &location).await;
        }
        let landing = move_base(call, &location, landing, check.as_deref()).await?;
        Ok(clean_up(call, &location, landing, agreed).await)
    };
    report(call, &location, LandingKind::Local, landed.await).await
}

async fn move_base(
    call: &Call<'_>,
    location: &Location,
    mut landing: Landing,
    check: Option<&str>,
) -> Result<Landing, LandingError> {
    if landing.commits.is_empty() {
        return Ok(landing);
    }
    for _ in 0..ATTEMPTS {
        let env = call.caller.info.env.clone();
        let onto;
        (landing, onto) = off_thread(move || landing.rebase(&env).map(|onto| (landing, onto))).await??;
        let (rebased, base) = (landing.clone(), onto.clone());
        let checkout = off_thread(move || rebased.movable_base_checkout(&base)).await??;
        if let Some(check) = check {
            require_check(call, location, LandingKind::Local, check).await?;
        }
        // This lock prevents a turn from starting in the base branch's checkout while the landing changes the files
        // there.
        let _files_lock = call
            .server
            .enter(Lane::Files(fingerprint(checkout.as_ref().unwrap_or(&landing.top))))
            .await;
        if let Some(checkout) = &checkout {
            check_not_busy(call, checkout)?;
        }
        let env = call.caller.info.env.clone();
        let has_moved;
        (landing, has_moved) =
            off_thread(move || landing.fast_forward(&onto, &env).map(|moved| (landing, moved))).await??;
        if has_moved {
            return Ok(landing);
        }
    }
    Err(anyhow!(
        "Not landed: {} changed during each of {ATTEMPTS} attempts. The branch stays rebased. Run /land to try again.",
        landing.base
    )
    .into())
}

/// Removes the worktree after a landing. If the removal fails, the reply still reports success, because the commits
/// have landed, and it also describes the failure.
async fn clean_up(call: &Call<'_>, location: &Location, landing: Landing, agreed: &[String]) -> Reply {
    let landed = landing_text::result(&landing);
    match try_to_remove(call, location, agreed, Some(landing.clone())).await {
        Ok(Removal::Done { arrival, deleted }) => {
            let removed = landing_text::removed(&landing, deleted);
            let text = format!("{landed}\n{removed}\n{}", arrival.text);
            Reply::new(text.trim_end(), arrival.outcome)
        }
        Ok(Removal::NeedsConsent(files)) => {
            let Landing { head, base, .. } = landing;
            let warning = format!("{landed}\n{}", warn_of(&files));
            let remove = step(call, WorktreeStep::Land { head, base, files });
            let choices = vec![
                Choice::new("Remove the worktree and these files", "", remove),
                Choice::cancel_after(format!("{landed}\nThe worktree was not removed.")),
            ];
            Reply::dialog("Remove this worktree?", warning, MenuKind::Confirm, choices)
        }
        Err(error) => Reply::done(format!(
            "{landed}\nThe worktree was not removed. Run /land again to remove it.\n{error:#}"
        )),
    }
}

/// Asks the agent to fix what stopped the landing, and offers to land again when the agent's turn has ended.
pub async fn hand_over(call: &Call<'_>, kind: LandingKind, prompt: NewPrompt) -> Result<Reply> {
    let id = call.conversation()?;
    let wanted = prompt.id;
    let accepted = prompts::accept(call, prompt, Timing::InTurn)
        .await
        .context("Friday could not send the request to the agent")?;
    let server = call.server.clone();
    let caller = call.caller.clone();
    let project = call.project.clone();
    spawn_local(async move {
        let has_ended = |state: &State| {
            let Some(conversation) = state.tabs.find(id).map(|tab| tab.conversation()) else {
                return Some(false);
            };
            let is_queued = conversation.queue().iter().any(|queued| queued.id == wanted);
            (!is_queued && !conversation.is_in_writing_turn()).then_some(true)
        };
        if server.until(has_ended).await {
            let call = Call {
                server: &server,
                caller: &caller,
                project,
                conversation: Some(id),
                trust: None,
                received: Instant::now(),
                takes_draft: false,
            };
            let reply = ask_to_land(&call, kind, None)
                .await
                .unwrap_or_else(|error| Reply::failed(format!("{error:#}")));
            offer(&server, &caller, id, reply);
        }
    });
    Ok(accepted)
}
