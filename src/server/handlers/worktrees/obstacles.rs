//! What to say, and offer, when something stops a landing.

use anyhow::Result;

use crate::git::worktree::landing::Obstacle;
use crate::model::PromptId;
use crate::protocol::{Choice, ConfirmedAction, MenuKind, NewPrompt, Reply, WorktreeStep};
use crate::server::handlers::call::Call;
use crate::util::quote::{fenced, inline_code};
use crate::util::text::head_and_tail;

const SHOWN_BYTES: usize = 2000;

/// Any other error stays one.
pub fn explain(call: &Call, error: anyhow::Error) -> Result<Reply> {
    let obstacle = error.downcast::<Obstacle>()?;
    let step = |step| call.request(ConfirmedAction::Worktree(step));
    let mut text = format!("Not landed. {}", head_and_tail(&obstacle.to_string(), SHOWN_BYTES));
    let listing = |text: &str| fenced("", &head_and_tail(text, SHOWN_BYTES));
    let (label, prompt) = match &obstacle {
        Obstacle::CutOff(files) => {
            text += &format!(
                " Taking that back loses any edit that was made in the worktree since:\n{}",
                head_and_tail(files, SHOWN_BYTES)
            );
            return Ok(Reply::confirm(
                text,
                "Take it back, and go on",
                step(WorktreeStep::AbortRebase),
            ));
        }
        Obstacle::Uncommitted(files) => (
            "Have the agent commit them",
            format!(
                "I want to land this branch. Commit what belongs to the work, and tell me of anything that does not:\n{}",
                listing(files)
            ),
        ),
        Obstacle::Conflict { base, files } => (
            "Have the agent resolve it",
            format!(
                "I want to land this branch. Rebase it onto {}, resolve the conflicts so that the work of both sides is kept, and \
                 finish the rebase. They are in:\n{}",
                inline_code(base),
                listing(files)
            ),
        ),
        Obstacle::Rebasing => (
            "Have the agent finish it",
            "I want to land this branch. Finish the rebase that is under way.".to_owned(),
        ),
        Obstacle::FailedCheck(session) => {
            // A terminal has the output in the transcript.
            if !call.caller.info.abilities.has_terminal {
                text = format!("{session}\n{text}");
            }
            (
                "Have the agent mend it",
                format!("I want to land this branch, but its check fails. Mend the cause, and commit:\n{session}"),
            )
        }
    };
    let hand_over = step(WorktreeStep::HandOver(NewPrompt {
        id: PromptId::fresh(),
        text: prompt,
    }));
    Ok(Reply::menu(
        text,
        MenuKind::Problem,
        vec![Choice::new(label, "", hand_over), Choice::cancel()],
    ))
}
