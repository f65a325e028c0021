//! Runs a check command in a conversation, and stores its result together with the files that it checked.

use std::path::Path;

use anyhow::Result;

use super::failures::log_failure;
use super::handle::Server;
use super::shell::{ShellEnd, ShellEntry};
use crate::git::{CheckResult, WorkingTree, checkout_top, is_ignored_folder};
use crate::model::{CheckVerdict, ConversationId};
use crate::protocol::ClientInfo;
use crate::util::process::off_thread;
use crate::util::shell::Invocation;

pub struct CheckRun {
    pub end: ShellEnd,
    /// The command and its output, formatted for an agent.
    pub output: String,
    /// The result of [`files_id`] just before the command started.
    pub files_before: Option<String>,
    /// The result of [`files_id`] just after the command ended. It is `None` if the command was stopped.
    pub files_after: Option<String>,
}

/// Runs `command` in `dir`, and shows it in the transcript. The result is stored only if no file changed while the
/// command ran, because it is otherwise unknown which version of a file the command saw. It is also stored only if `dir`
/// is the root of a checkout, because the same command checks something else in a subfolder.
pub async fn run_check(
    server: &Server,
    conversation: ConversationId,
    dir: &Path,
    command: &str,
    client: &ClientInfo,
) -> Result<CheckRun> {
    // A server that the check left running would keep its port, and could answer the next check with old code.
    let entry = ShellEntry::begin(server, conversation, command)?.for_check();
    let files_before = entry.unless_stopped(files_id(dir)).await.flatten();
    let mut output = String::new();
    let invocation = Invocation::of_line("sh", command);
    let end = entry.run(&invocation, dir, client, |_, _, text| output = text).await;
    let verdict = match end {
        ShellEnd::Succeeded => Some(CheckVerdict::Passed),
        ShellEnd::Failed => Some(CheckVerdict::Failed),
        ShellEnd::Stopped => None,
    };
    let files_after = if verdict.is_some() { files_id(dir).await } else { None };
    if files_before == files_after
        && let Some(verdict) = verdict
        && let Some(files) = files_after.clone()
        && checkout_top(dir) == Some(dir)
    {
        let result = CheckResult {
            command: command.to_owned(),
            files,
            verdict,
        };
        log_failure("store the result of a check", result.store(dir));
    }
    Ok(CheckRun {
        end,
        output,
        files_before,
        files_after,
    })
}

/// Returns an id for the current content of all files in the checkout that contains `dir`. Returns `None` outside a
/// repository, in a folder that git ignores, or if git fails.
///
/// A repository that contains the whole home folder does not count. It is too large to hash, and its files never stay the
/// same, because Friday's own database is among them.
pub async fn files_id(dir: &Path) -> Option<String> {
    let top = checkout_top(dir)?.to_owned();
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if home.is_some_and(|home| home.starts_with(&top)) {
        return None;
    }
    let dir = dir.to_owned();
    let hashed = off_thread(move || {
        if dir != top && is_ignored_folder(&top, &dir) {
            return Ok(None);
        }
        anyhow::Ok(Some(WorkingTree::of(&top)?.with_hidden_changes()?.id().to_owned()))
    });
    log_failure("hash the files of a checkout", hashed.await.flatten())?
}
