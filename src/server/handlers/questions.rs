//! Answers to an agent's questions.

use anyhow::{Result, anyhow};

use super::call::Call;
use super::prompts;
use crate::conversation::{Conversation, answers};
use crate::model::{Meaning, QuestionId, Response, Timing};
use crate::protocol::{NewPrompt, Reply};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;

pub async fn answer(call: &Call<'_>, question: QuestionId, response: &Response) -> Result<Reply> {
    let id = call.conversation()?;
    if let Response::Text { id: prompt, text } = response
        && is_refusal(call.server.state().tabs.get(id)?.conversation(), question, text)
        && prompts::find(call.server, *prompt).await?.is_none()
    {
        let prompt = NewPrompt {
            id: *prompt,
            text: text.clone(),
        };
        prompts::check(&prompt)?;
        prompts::enqueue(call, id, prompt, Timing::InTurn).await?;
    }
    let answered = call.server.change(|state| {
        answers::answer(state.tabs.conversation_mut(id)?, question, response).map_err(|why| anyhow!(why))
    });
    // Words that are queued must not go back to the draft as well.
    if answered.is_err()
        && let Response::Text { id: prompt, .. } = response
        && prompts::find(call.server, *prompt).await?.is_some()
    {
        return Ok(Reply::default());
    }
    answered.map(|_| Reply::default())
}

/// The words of a refusal steer the agent.
fn is_refusal(conversation: &Conversation, question: QuestionId, text: &str) -> bool {
    conversation
        .questions()
        .any(|open| open.id == question && open.interpret(text) == Meaning::Refusal)
}

pub fn set_can_answer(state: &mut State, caller: &Caller, can_answer: bool) {
    state.clients.set_can_answer(caller.id, can_answer);
    state.tabs.touch_all();
}
