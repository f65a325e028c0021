//! Explains what stopped a landing, and offers a way to continue.

use anyhow::Result;

use crate::git::worktree::{LandingError, Obstacle, Resolution};
use crate::model::PromptId;
use crate::protocol::{Choice, ConfirmedAction, LandingKind, MenuKind, NewPrompt, Reply, WorktreeStep};
use crate::server::handlers::call::Call;
use crate::util::quote::{fenced, inline_code};
use crate::util::text::head_and_tail;

const SHOWN_BYTES: usize = 2000;
/// The number of lines of a failed check's output that a terminal's dialog shows.
const SHOWN_CHECK_LINES: usize = 8;
const AGENT_COMMITS: &str = "Have the agent commit the changes";

/// Turns an [`Obstacle`] into a question. Any other error is returned as it is.
pub fn explain(call: &Call, kind: LandingKind, error: LandingError) -> Result<Reply> {
    let LandingError::Obstacle(obstacle) = error else {
        return Err(error.into());
    };
    let step = |step| call.request(ConfirmedAction::Worktree(step));
    let mut text = format!(
        "{}. {}",
        kind.refusal(),
        head_and_tail(&obstacle.to_string(), SHOWN_BYTES)
    );
    let (label, prompt) = match &obstacle {
        Obstacle::Interrupted(files) => {
            text += &format!(
                " Aborting that rebase can discard edits that were made in the worktree since then.\n{}",
                head_and_tail(files, SHOWN_BYTES)
            );
            return Ok(Reply::confirm(
                "Abort the interrupted rebase?",
                text.trim_end().to_owned(),
                "Abort the rebase and try again",
                step(WorktreeStep::AbortRebase),
            ));
        }
        Obstacle::Uncommitted(files) => (AGENT_COMMITS, commit_prompt(files)),
        Obstacle::DroppedCommits { base, newest, .. } => (
            "Have the agent rebase the branch",
            format!(
                "I want to land this branch. {}",
                instruction(base, &Resolution::RebaseAfter(newest.clone()))
            ),
        ),
        Obstacle::Conflict {
            base,
            files,
            resolution,
        } => (
            "Have the agent resolve the conflicts",
            format!(
                "I want to land this branch. {} Resolve the conflicts so that the work of both sides is kept, and finish \
                 with nothing uncommitted. The conflicts are in:\n{}",
                instruction(base, resolution),
                listing(files)
            ),
        ),
        Obstacle::Rebasing => (
            "Have the agent finish the rebase",
            "I want to land this branch. Finish the rebase that is in progress.".to_owned(),
        ),
        Obstacle::FailedCheck(session) => {
            if kind == LandingKind::Local {
                text += " The branch stays rebased on its base branch.";
            }
            // A terminal has the whole output in its transcript, but the dialog covers the last lines.
            let mut lines: Vec<_> = session.lines().collect();
            if call.caller.info.abilities.has_terminal {
                lines.retain(|line| !line.starts_with("```"));
                lines.drain(..lines.len().saturating_sub(SHOWN_CHECK_LINES));
            }
            text = format!("{}\n{text}", lines.join("\n"));
            (
                "Have the agent fix the failure",
                format!(
                    "I want to land this branch, but its check fails. Fix the cause and commit the fix:\n{session}"
                ),
            )
        }
    };
    let cancel = Choice::cancel_after(format!("{}.", kind.refusal()));
    let choices = vec![hand_over(call, kind, label, prompt), cancel];
    Ok(Reply::dialog(&format!("{label}?"), text, MenuKind::Problem, choices))
}

/// Returns the choice that has the agent commit the uncommitted `files`.
pub fn hand_over_commit(call: &Call, kind: LandingKind, files: &str) -> Choice {
    hand_over(call, kind, AGENT_COMMITS, commit_prompt(files))
}

fn hand_over(call: &Call, kind: LandingKind, label: &str, mut text: String) -> Choice {
    if kind == LandingKind::PullRequest {
        text += "\nDo not push. I will do that afterwards.";
    }
    let prompt = NewPrompt {
        id: PromptId::fresh(),
        text,
    };
    Choice::new(
        label,
        "",
        call.request(ConfirmedAction::Worktree(WorktreeStep::HandOver(kind, prompt))),
    )
}

fn commit_prompt(files: &str) -> String {
    format!(
        "I want to land this branch. Commit the changes that belong to the work, and tell me about any that do not. \
         If a submodule is only out of date, run `git submodule update` instead of committing it.\n{}",
        listing(files)
    )
}

fn listing(text: &str) -> String {
    fenced("", &head_and_tail(text, SHOWN_BYTES))
}

fn instruction(base: &str, resolution: &Resolution) -> String {
    let base = inline_code(base);
    match resolution {
        Resolution::Rebase => format!("Rebase it onto {base}."),
        Resolution::Merge => {
            format!("Merge {base} into it. Do not rebase, because that would drop changes made in its merge commits.")
        }
        Resolution::RebaseAfter(start) => format!(
            "Rebase only the commits after {start} onto {base}, with `git rebase --onto`, because the earlier commits \
             are not this branch's own. Keep any change that was made in a merge commit."
        ),
    }
}
