//! Offers to commit the uncommitted changes that stop a landing.

use anyhow::Result;

use super::check::load_check;
use super::location::Location;
use super::obstacles::{explain, hand_over_commit};
use crate::git::worktree::{Committable, LandingError, Obstacle, UncommittedChanges};
use crate::protocol::{
    Choice, CommitScope, ConfirmedAction, LandingKind, MenuKind, NewCommit, Outcome, Reply, WorktreeStep,
};
use crate::server::handlers::call::Call;
use crate::util::process::off_thread;
use crate::util::text::{capitalize, head_and_tail, one_line};

const LIST_BYTES: usize = 100_000;
const SUBJECT_BYTES: usize = 72;

/// Like [`explain`], but offers to commit if uncommitted changes are what stopped the landing.
pub async fn explain_or_offer(
    call: &Call<'_>,
    location: &Location,
    kind: LandingKind,
    message: Option<String>,
    error: LandingError,
) -> Result<Reply> {
    let LandingError::Obstacle(Obstacle::Uncommitted(status)) = &error else {
        return explain(call, kind, error);
    };
    let top = location.top.clone();
    let changes = match off_thread(move || UncommittedChanges::find(&top)).await?? {
        Committable::Changes(changes) => changes,
        Committable::No(reason) => {
            let mut reply = explain(call, kind, error)?;
            reply.text += &format!("\n{reason}");
            return Ok(reply);
        }
    };
    let message = message.unwrap_or_else(|| default_message(call, location));
    let step = |step| call.request(ConfirmedAction::Worktree(step));
    let commit = |scope| {
        step(WorktreeStep::Commit(NewCommit {
            kind,
            head: changes.head.clone(),
            tree: changes.tree.clone(),
            scope,
            message: message.clone(),
        }))
    };
    let mut text = describe(&changes);
    let mut choices = Vec::new();
    if changes.new.is_empty() {
        choices.push(Choice::new("Commit", "", commit(CommitScope::All)));
    } else {
        choices.push(Choice::new(
            "Commit all, with the new files",
            "",
            commit(CommitScope::All),
        ));
        // A new file that stays behind would be deleted with the worktree, or would be checked without being pushed.
        if kind == LandingKind::Local || load_check(location).await?.is_some() {
            text += "\nTo leave a new file out, delete it or add it to .gitignore.";
        } else if changes.has_tracked_files() {
            choices.push(Choice::new(
                "Commit without the new files",
                "",
                commit(CommitScope::Tracked),
            ));
        } else {
            choices.push(Choice::new(
                "Go on without the new files",
                "",
                step(WorktreeStep::AskToPush(None)),
            ));
        }
    }
    text += &format!("\nCommit message: {message}");
    let edit = step(WorktreeStep::EditMessage(kind, message));
    choices.push(Choice::new("Edit the message", "", edit));
    choices.extend([hand_over_commit(call, kind, status), Choice::cancel()]);
    Ok(Reply::dialog(
        "Commit these changes first?",
        text,
        MenuKind::Commit,
        choices,
    ))
}

fn describe(changes: &UncommittedChanges) -> String {
    let mut sections = vec!["These changes are not committed.".to_owned()];
    for (heading, files) in [
        ("Changed:", &changes.modified),
        ("Deleted:", &changes.deleted),
        ("New files, which may have secrets in them:", &changes.new),
    ] {
        if !files.is_empty() {
            let lines: Vec<_> = files.iter().map(|file| format!("  {file}")).collect();
            sections.push(format!("{heading}\n{}", head_and_tail(&lines.join("\n"), LIST_BYTES)));
        }
    }
    sections.join("\n")
}

/// Returns the conversation's title. If there is none, or if the caller may not see it, returns the branch's name.
fn default_message(call: &Call, location: &Location) -> String {
    let state = call.server.state();
    let tab = call.conversation.and_then(|id| state.tabs.find(id));
    let title = tab.and_then(|tab| tab.conversation().record().shown_title());
    match title.filter(|title| call.may_show_text() && !title.trim().is_empty()) {
        Some(title) => subject_from(title),
        None => {
            let branch = crate::git::branch(&location.top).unwrap_or_else(|| "changes".to_owned());
            subject_from(&branch.replace(['-', '_'], " "))
        }
    }
}

/// Makes a commit's subject from the first line of `text`. A long line is cut between two words.
fn subject_from(text: &str) -> String {
    let line = one_line(text.trim().lines().next().unwrap_or_default());
    let mut subject = line.as_str();
    if subject.len() > SUBJECT_BYTES {
        let start = &subject[..subject.floor_char_boundary(SUBJECT_BYTES)];
        subject = start.rsplit_once(' ').map_or(start, |(words, _)| words);
    }
    capitalize(subject.trim_end_matches(['.', ',', '…', ' ']))
}

/// Returns the `/land` or `/land pr` command that offers to commit with `message` as the commit message.
pub fn command_with(kind: LandingKind, message: &str) -> String {
    format!("{} --message \"{message}\"", kind.command())
}

pub fn edit_message(call: &Call, kind: LandingKind, message: &str) -> Reply {
    let command = command_with(kind, message);
    if call.caller.info.abilities.has_terminal {
        return Outcome::Edit(command).into();
    }
    Reply::done(format!(
        "Change the commit message in this command, and then send it:\n{command}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::PromptId;
    use crate::protocol::{Command, parse_input};

    #[test]
    fn the_subject_is_one_short_line() {
        assert_eq!(subject_from(" fix the login.\nIt fails."), "Fix the login");
        assert_eq!(subject_from(&"word ".repeat(30)), format!("W{}ord", "ord w".repeat(13)));
        assert_eq!(subject_from(&"語".repeat(30)), "語".repeat(24));
    }

    #[test]
    fn the_command_for_editing_gives_the_same_message() {
        for kind in [LandingKind::Local, LandingKind::PullRequest] {
            for message in ["Fix it", "\"Quoted\"", "pr --message 'x'\n\nA body."] {
                let expected = Command::LandWithMessage(kind, message.to_owned());
                assert_eq!(
                    parse_input(&command_with(kind, message), PromptId(1)),
                    Ok(expected.into())
                );
            }
        }
    }
}
