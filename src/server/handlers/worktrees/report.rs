//! Reports how a landing or a push has ended, even if the user has left in the meantime.

use anyhow::Result;

use super::location::Location;
use super::obstacles::explain;
use crate::git::worktree::LandingError;
use crate::model::{ConversationId, Ending, Level};
use crate::protocol::{LandingKind, Outcome, Reply};
use crate::server::effects::folders::project_at;
use crate::server::effects::moves::{Destination, Move, Standing, go};
use crate::server::handlers::call::Call;
use crate::util::text::head_and_tail;

const STORED_BYTES: usize = 10_000;

/// Turns the result of a landing into a reply.
///
/// A check can take a long time. If the user's client has disconnected by then, nobody gets the reply, so the result is
/// also stored in the transcript.
pub async fn report(
    call: &Call<'_>,
    location: &Location,
    kind: LandingKind,
    result: Result<Reply, LandingError>,
) -> Result<Reply> {
    if !call.server.state().clients.is_attached(call.caller.id) {
        let id = tab_for_result(call, location, &result).await?;
        let (level, text) = describe(kind, &result);
        store(call, id, level, &text)?;
    }
    result.or_else(|error| explain(call, kind, error))
}

/// Returns the conversation that gets the result. A landing closes the worktree's tab, so its result goes to the main
/// checkout. If the main checkout has no tab, this function opens one, and the user stays in their current project.
async fn tab_for_result(
    call: &Call<'_>,
    location: &Location,
    result: &Result<Reply, LandingError>,
) -> Result<ConversationId> {
    let server = call.server;
    let arrived_in = match result.as_ref().map(|reply| &reply.outcome) {
        Ok(Outcome::Moved { conversation, .. }) => Some(*conversation),
        _ => None,
    };
    let mut places = [call.conversation, arrived_in].into_iter().flatten();
    if let Some(id) = places.find(|id| server.state().tabs.find(*id).is_some()) {
        return Ok(id);
    }
    let project = project_at(server, location.main.clone()).await?;
    let rules = server.state().rules(&project.id);
    let fresh = server.state().fresh_conversation(&project.id, rules);
    let wanted = Move {
        project,
        destination: Destination::CurrentOr(fresh),
        standing: Standing::Current,
    };
    go(server, wanted).await
}

/// A transcript cannot hold a dialog, so the text says how to open the dialog again.
fn describe(kind: LandingKind, result: &Result<Reply, LandingError>) -> (Level, String) {
    let advice = format!("To choose what happens next, run {} again.", kind.command());
    match result {
        Ok(Reply {
            text,
            outcome: Outcome::Menu(_),
        }) => (Level::Warning, format!("{text}\n{advice}")),
        Ok(reply) => (Level::Info, reply.text.clone()),
        Err(LandingError::Obstacle(obstacle)) => (Level::Error, format!("{}. {obstacle}\n{advice}", kind.refusal())),
        Err(error) => (Level::Error, format!("{error:#}")),
    }
}

fn store(call: &Call, id: ConversationId, level: Level, text: &str) -> Result<()> {
    let ending = if level == Level::Error {
        Ending::Failed
    } else {
        Ending::Done
    };
    call.server.change(|state| {
        let is_in_view = state.clients.is_viewing(id);
        let tab = state.tabs.get_mut(id)?;
        tab.set_unseen((!is_in_view).then_some(ending));
        tab.conversation_mut()
            .report_from_background(level, &head_and_tail(text, STORED_BYTES));
        Ok(())
    })
}
