//! The repository's check command, which both kinds of landing run.

use anyhow::{Result, anyhow};

use super::consent::{self, CHECK};
use super::location::Location;
use super::unattended;
use crate::config::RepositoryConfig;
use crate::git::worktree::{LandingError, Obstacle};
use crate::protocol::{Choice, ConfirmedAction, LandingKind, MenuKind, Reply, WorktreeStep};
use crate::server::effects::check::run_check;
use crate::server::effects::shell::ShellEnd;
use crate::server::handlers::call::Call;
use crate::util::process::off_thread;

pub async fn load_check(location: &Location) -> Result<Option<String>> {
    let main = location.main.clone();
    Ok(off_thread(move || RepositoryConfig::load(&main)).await??.check)
}

/// Returns true if the user has agreed to `check` before landings. Agreeing to unattended runs includes that.
pub fn may_run(call: &Call, location: &Location, check: &str) -> bool {
    consent::is_given(call.server, location, CHECK, check) || unattended::is_agreed(call.server, location, check)
}

/// Returns the question to ask before `check` may run, or `None` if the user has already agreed to it.
pub fn ask_for_consent(call: &Call, location: &Location, kind: LandingKind, check: Option<&str>) -> Option<Reply> {
    let check = check.filter(|check| !may_run(call, location, check))?;
    let agree = ConfirmedAction::Worktree(WorktreeStep::AgreeToCheck(kind, check.to_owned()));
    Some(Reply::dialog(
        "Run this check before landing?",
        consent::show(CHECK, check),
        MenuKind::Consent,
        vec![
            Choice::new("Run it before each landing", "", call.request(agree)),
            Choice::cancel(),
        ],
    ))
}

/// Runs `check`, and fails unless it passes.
pub async fn require_check(
    call: &Call<'_>,
    location: &Location,
    kind: LandingKind,
    check: &str,
) -> Result<(), LandingError> {
    let Call { server, caller, .. } = call;
    let run = run_check(server, call.conversation()?, &location.top, check, &caller.info).await?;
    match (run.end, kind) {
        (ShellEnd::Succeeded, _) => Ok(()),
        (ShellEnd::Failed, _) => Err(Obstacle::FailedCheck(run.output).into()),
        (ShellEnd::Stopped, LandingKind::Local) => {
            Err(anyhow!("Not landed: the check was stopped. The branch stays rebased.").into())
        }
        (ShellEnd::Stopped, LandingKind::PullRequest) => Err(anyhow!("Not pushed: the check was stopped.").into()),
    }
}
