//! Reports how a landing or a push has ended, even if the user has left in the meantime.

use anyhow::Result;

use super::obstacles::explain;
use crate::git::worktree::LandingError;
use crate::model::{Ending, Level};
use crate::protocol::{LandingKind, Outcome, Reply};
use crate::server::handlers::call::Call;
use crate::util::text::head_and_tail;

const STORED_BYTES: usize = 10_000;

/// Turns the result of a landing into a reply.
///
/// A check can take a long time. If the user has closed the terminal or lost the connection by then, nobody gets the
/// reply, so the result is also stored in the transcript.
pub fn report(call: &Call, kind: LandingKind, result: Result<Reply, LandingError>) -> Result<Reply> {
    if !call.server.state().clients.is_attached(call.caller.id) {
        store(call, kind, &result);
    }
    result.or_else(|error| explain(call, kind, error))
}

fn store(call: &Call, kind: LandingKind, result: &Result<Reply, LandingError>) {
    let advice = format!("To continue, run {} again.", kind.command());
    let (ending, text) = match result {
        Ok(Reply {
            text,
            outcome: Outcome::Menu(_),
        }) => (Ending::Failed, format!("{text}\nFriday needs your answer. {advice}")),
        Ok(reply) => (Ending::Done, reply.text.clone()),
        Err(LandingError::Obstacle(obstacle)) => (Ending::Failed, format!("{}. {obstacle}\n{advice}", kind.refusal())),
        Err(error) => (Ending::Failed, format!("{error:#}")),
    };
    let level = if ending == Ending::Done {
        Level::Info
    } else {
        Level::Error
    };
    call.server.change(|state| {
        // A landing closes the worktree's tab. Its result then goes to a tab of the same repository.
        let repository = state.projects.root(&call.project.id);
        let arrived_in = match result {
            Ok(Reply {
                outcome: Outcome::Moved { conversation, .. },
                ..
            }) => Some(*conversation),
            _ => None,
        };
        let in_main_checkout = state.current_in(&repository).map(|tab| tab.id());
        let mut places = [call.conversation, arrived_in, in_main_checkout].into_iter().flatten();
        let Some(id) = places.find(|id| state.tabs.find(*id).is_some()) else {
            return;
        };
        let is_in_view = state.clients.is_viewing(id);
        if let Ok(tab) = state.tabs.get_mut(id) {
            tab.set_unseen((!is_in_view).then_some(ending));
            tab.conversation_mut()
                .report_from_background(level, &head_and_tail(&text, STORED_BYTES));
        }
    });
}
