//! `/land`: rebase, check, fast-forward, tidy up.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::consent::{self, CHECK};
use super::location::Location;
use super::obstacles::explain;
use super::remove::{Removal, lost_files, try_to_remove, warn_of};
use crate::config::RepositoryConfig;
use crate::git::worktree::landing::{self, Landing, Obstacle};
use crate::model::Timing;
use crate::project::trust::Runner;
use crate::protocol::{Choice, Command, ConfirmedAction, Event, MenuKind, NewPrompt, Reply, Request, WorktreeStep};
use crate::server::effects::pause::QueuePause;
use crate::server::effects::shell::{ShellEnd, ShellRun};
use crate::server::handlers::call::{Call, offer};
use crate::server::handlers::prompts;
use crate::server::handlers::trust::ask_to_trust_git;
use crate::server::state::all::State;
use crate::server::state::lanes::Lane;
use crate::util::files::fingerprint;
use crate::util::process::off_thread;
use crate::util::text::{head_and_tail, pluralize};

/// How often a base that moves during the check is followed.
const ATTEMPTS: usize = 3;

fn step(call: &Call, step: WorktreeStep) -> Request {
    call.request(ConfirmedAction::Worktree(step))
}

pub async fn ask_to_land(call: &Call<'_>) -> Result<Reply> {
    let location = Location::of_worktree(call).await?;
    if let Some(question) = ask_to_trust_git(call, Runner::GitLanding, Command::Land).await? {
        return Ok(question);
    }
    question(call, &location).await.or_else(|error| explain(call, error))
}

async fn question(call: &Call<'_>, location: &Location) -> Result<Reply> {
    let (landing, check) = survey(call, location).await?;
    if let Some(check) = &check
        && !consent::is_given(call.server, location, CHECK, check)
    {
        let agree = Choice::new(
            "Run it before each landing",
            "",
            step(call, WorktreeStep::AgreeToCheck(check.clone())),
        );
        return Ok(Reply::menu(
            consent::show(CHECK, check),
            MenuKind::Consent,
            vec![agree, Choice::cancel()],
        ));
    }
    let files = lost_files(location).await?;
    let Landing { base, commits, .. } = &landing;
    let (mut text, label) = if commits.is_empty() {
        (
            format!(
                "{base} has all the work of {}. This removes the worktree and its branch.",
                landing.name()
            ),
            "Remove them",
        )
    } else {
        let checking = if check.is_some() { ", if the check passes" } else { "" };
        let (count, list) = (pluralize(commits.len(), "commit"), commits.join("\n"));
        let then = "Then the worktree and its branch are removed. Nothing is pushed.";
        (
            format!(
                "This lands {count} of {} on {base}{checking}:\n{}\n{then}",
                landing.name(),
                head_and_tail(&list, 10_000)
            ),
            "Land",
        )
    };
    if !files.is_empty() {
        text += &format!("\n{}", warn_of(&files));
    }
    Ok(Reply::confirm(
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

/// Returns the check too, if there is anything to check.
async fn survey(call: &Call<'_>, location: &Location) -> Result<(Landing, Option<String>)> {
    location.check_idle(&call.server.state(), "Not landed")?;
    check_no_turn(&call.server.state(), &location.main)?;
    let location = location.clone();
    off_thread(move || {
        let check = RepositoryConfig::load(&location.main)?.check;
        let landing = landing::survey(&location.top)?;
        let check = if landing.commits.is_empty() { None } else { check };
        Ok((landing, check))
    })
    .await?
}

fn check_no_turn(state: &State, checkout: &Path) -> Result<()> {
    let mut there = state
        .tabs
        .iter()
        .filter(|tab| state.projects.checkout(tab.project()) == Some(checkout));
    ensure!(
        !there.any(|tab| tab.conversation().is_in_users_turn()),
        "Not landed: a turn is running in \"{}\". Wait for it, or /cancel it first.",
        checkout.display()
    );
    Ok(())
}

pub async fn agree_to_check(call: &Call<'_>, check: String) -> Result<Reply> {
    consent::give(call.server, &Location::of_worktree(call).await?, CHECK, check).await?;
    ask_to_land(call).await
}

pub async fn abort_rebase(call: &Call<'_>) -> Result<Reply> {
    let (location, env) = (Location::of_worktree(call).await?, call.caller.info.env.clone());
    let turn = call.server.enter(Lane::Landing(fingerprint(&location.main))).await;
    location.check_idle(&call.server.state(), "Nothing was changed")?;
    off_thread(move || landing::abort_rebase(&location.top, &env)).await??;
    drop(turn);
    ask_to_land(call).await
}

/// If the worktree is no longer as the user was shown it, they are asked again.
pub async fn land(call: &Call<'_>, head: &str, base: &str, agreed: &[String]) -> Result<Reply> {
    let Call { server, caller, .. } = call;
    let (conversation, location) = (call.conversation()?, Location::of_worktree(call).await?);
    server.change(|state| {
        state.clients.tell(
            caller.id,
            Event::Notice {
                conversation,
                text: format!("Landing on {base}…"),
            },
        )
    });
    let _turn = server.enter(Lane::Landing(fingerprint(&location.main))).await;
    let tabs = location.tabs(&server.state());
    let _pause = QueuePause::of(server, tabs);
    let landed = async {
        let (landing, check) = survey(call, &location).await?;
        let has_consent = check
            .as_ref()
            .is_none_or(|check| consent::is_given(server, &location, CHECK, check));
        if landing.head != head || landing.base != base || !has_consent {
            return question(call, &location).await;
        }
        let landing = move_base(call, landing, check.as_deref()).await?;
        Ok(tidy_up(call, &location, landing, agreed).await)
    };
    landed.await.or_else(|error| explain(call, error))
}

async fn move_base(call: &Call<'_>, mut landing: Landing, check: Option<&str>) -> Result<Landing> {
    if landing.commits.is_empty() {
        return Ok(landing);
    }
    for _ in 0..ATTEMPTS {
        let env = call.caller.info.env.clone();
        let rebase = move || anyhow::Ok((landing.rebase(&env)?, landing.base_checkout()?, landing));
        let (onto, checkout, rebased) = off_thread(rebase).await??;
        landing = rebased;
        if let Some(check) = check {
            run_check(call, &landing, check).await?;
        }
        // No turn can begin there until the files are in place.
        let _files = call
            .server
            .enter(Lane::Files(fingerprint(checkout.as_ref().unwrap_or(&landing.top))))
            .await;
        if let Some(checkout) = &checkout {
            check_no_turn(&call.server.state(), checkout)?;
        }
        let (checked, env) = (landing.clone(), call.caller.info.env.clone());
        if off_thread(move || checked.fast_forward(&onto, &env)).await?? {
            return Ok(landing);
        }
    }
    bail!(
        "Not landed: {} moved during each of {ATTEMPTS} checks. The branch stays rebased, and /land tries again.",
        landing.base
    )
}

async fn run_check(call: &Call<'_>, landing: &Landing, check: &str) -> Result<()> {
    let run = ShellRun::start(
        call.server,
        call.conversation()?,
        "sh".as_ref(),
        check,
        &landing.top,
        &call.caller.info,
    )?;
    let mut output = String::new();
    match run.follow(|_, _, session| output = session).await {
        ShellEnd::Succeeded => Ok(()),
        ShellEnd::Failed => bail!(Obstacle::FailedCheck(output)),
        ShellEnd::Stopped => bail!("Not landed: the check was stopped. The branch stays rebased."),
    }
}

/// The commits have landed, whatever becomes of this.
async fn tidy_up(call: &Call<'_>, location: &Location, landing: Landing, agreed: &[String]) -> Reply {
    let Landing {
        base, head, commits, ..
    } = landing.clone();
    let landed = match commits.len() {
        0 => format!("{base} has all the work of {}.", landing.name()),
        count => format!(
            "Landed {} of {} on {base}, now at {head:.10}.",
            pluralize(count, "commit"),
            landing.name()
        ),
    };
    match try_to_remove(call, location, agreed, Some(landing)).await {
        Ok(Removal::Done(arrival)) => {
            let text = format!("{landed} Removed the worktree and its branch.\n{}", arrival.text);
            Reply::new(text.trim_end(), arrival.outcome)
        }
        Ok(Removal::NeedsConsent(files)) => {
            let warning = format!("{landed}\n{}", warn_of(&files));
            Reply::confirm(
                warning,
                "Remove it, and these files",
                step(call, WorktreeStep::Land { head, base, files }),
            )
        }
        Err(error) => Reply::done(format!("{landed} The worktree stays, until the next /land.\n{error:#}")),
    }
}

/// Offers to land again once that turn has ended.
pub async fn hand_over(call: &Call<'_>, prompt: NewPrompt) -> Result<Reply> {
    let (id, wanted) = (call.conversation()?, prompt.id);
    let accepted = prompts::accept(call, prompt, Timing::InTurn)
        .await
        .context("The agent was not asked")?;
    let (server, caller, project) = (call.server.clone(), call.caller.clone(), call.project.clone());
    spawn_local(async move {
        let has_ended = |state: &State| {
            let Some(conversation) = state.tabs.find(id).map(|tab| tab.conversation()) else {
                return Some(false);
            };
            let is_queued = conversation.queue().iter().any(|queued| queued.id == wanted);
            (!is_queued && !conversation.is_in_users_turn()).then_some(true)
        };
        if server.until(has_ended).await {
            let call = Call {
                server: &server,
                caller: &caller,
                project,
                conversation: Some(id),
                trust: None,
                received: Instant::now(),
            };
            let reply = ask_to_land(&call)
                .await
                .unwrap_or_else(|error| Reply::failed(format!("{error:#}")));
            offer(&server, &caller, id, reply);
        }
    });
    Ok(accepted)
}
