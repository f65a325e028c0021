//! Handles the user's answers to an agent's questions.

use anyhow::{Result, anyhow};
use tokio::task::spawn_local;

use super::call::Call;
use super::prompts;
use crate::conversation::Conversation;
use crate::model::{ConversationId, Meaning, OptionKind, QuestionId, Response, Timing};
use crate::protocol::{NewPrompt, Reply};
use crate::server::effects::failures::log_failure;
use crate::server::effects::trust::RuleWatch;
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
    let shown = lasting_approval(&call.server.state(), id, question, response);
    let rule_watch = match shown {
        Some(shown) => Some(RuleWatch::begin(call.project.id.clone(), shown).await?),
        None => None,
    };
    let answered = call.server.change(|state| {
        state
            .tabs
            .conversation_mut(id)?
            .answer(question, response)
            .map_err(|why| anyhow!(why))
    });
    if answered.is_ok()
        && let Some(watch) = rule_watch
    {
        let finish = watch.finish(call.server.clone());
        spawn_local(async { log_failure("remember a saved permission rule", finish.await) });
    }
    // If the answer failed but its text is already stored as a prompt, report success. If this request failed, the
    // client would restore the text as the draft, and the user would have the text twice.
    if answered.is_err()
        && let Response::Text { id: prompt, .. } = response
        && prompts::find(call.server, *prompt).await?.is_some()
    {
        return Ok(Reply::default());
    }
    answered.map(|_| Reply::default())
}

/// If the response permanently allows a tool call, returns the text of the request for approval and of the chosen
/// option.
fn lasting_approval(state: &State, id: ConversationId, question: QuestionId, response: &Response) -> Option<String> {
    let conversation = state.tabs.find(id)?.conversation();
    let question = conversation.questions().find(|open| open.id == question)?;
    let meaning = match response {
        Response::Option(index) => Meaning::Pick(*index),
        Response::Text { text, .. } => question.interpret(text),
    };
    let Meaning::Pick(index) = meaning else { return None };
    let option = question.options.get(index)?;
    if option.kind != OptionKind::AllowAlways {
        return None;
    }
    let input = &question.subject.as_ref()?.input;
    Some(format!("{}\n{input}\n{}", question.title, option.label))
}

/// Returns whether the user's typed answer rejects the agent's question. Such an answer is also sent to the agent as a
/// prompt.
fn is_refusal(conversation: &Conversation, question: QuestionId, text: &str) -> bool {
    conversation
        .questions()
        .any(|open| open.id == question && open.interpret(text) == Meaning::Refusal)
}

pub fn set_can_answer(state: &mut State, caller: &Caller, can_answer: bool) {
    state.clients.set_can_answer(caller.id, can_answer);
    state.tabs.touch_all();
}
