//! Handles the user's answers to an agent's questions.

use anyhow::{Result, anyhow};
use tokio::task::spawn_local;

use super::call::Call;
use super::{limits, prompts};
use crate::model::{ConversationId, Meaning, OptionKind, Question, QuestionId, Response, Timing, Verdict};
use crate::protocol::{Action, Choice, MenuKind, NewPrompt, Reply};
use crate::server::effects::failures::log_failure;
use crate::server::effects::trust::RuleWatch;
use crate::server::state::all::State;
use crate::server::state::clients::Caller;

pub async fn answer(call: &Call<'_>, question: QuestionId, response: &Response) -> Result<Reply> {
    let id = call.conversation()?;
    let at_limit = call
        .server
        .state()
        .tabs
        .get(id)?
        .conversation()
        .limit_choice(question, response);
    if let Some(choice) = at_limit {
        return limits::choose(call, choice.map_err(|why| anyhow!(why))?).await;
    }
    let words = match response {
        Response::Text { id, text } | Response::WithWords { id, text, .. } => Some(NewPrompt {
            id: *id,
            text: text.clone(),
        }),
        Response::Option(_) => None,
    };
    if let Some(words) = &words {
        let asked = call
            .server
            .state()
            .tabs
            .get(id)?
            .conversation()
            .open_question(question)
            .ok()
            .cloned();
        if let Some(asked) = asked {
            if asked.meaning_of(response) == Meaning::AllowOrRefuse {
                return Ok(ask_for_verdict(call, &asked, words));
            }
            if has_words_for_agent(&asked, response) && prompts::find(call.server, words.id).await?.is_none() {
                prompts::check(words)?;
                prompts::enqueue(call, id, words.clone(), Timing::InTurn).await?;
            }
        }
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
        && let Some(words) = words
        && prompts::find(call.server, words.id).await?.is_some()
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
    let Meaning::Pick(index) = question.meaning_of(response) else {
        return None;
    };
    let option = question.options.get(index)?;
    if option.kind != OptionKind::AllowAlways {
        return None;
    }
    let input = &question.subject.as_ref()?.input;
    Some(format!("{}\n{input}\n{}", question.title, option.label))
}

/// Returns true if the response allows or refuses a tool call, and includes a typed message that the agent must get as
/// a prompt.
fn has_words_for_agent(question: &Question, response: &Response) -> bool {
    match question.meaning_of(response) {
        Meaning::Refusal => true,
        Meaning::Pick(_) => matches!(response, Response::WithWords { .. }),
        _ => false,
    }
}

/// Returns a dialog that asks whether to allow or to refuse the tool call. In both cases, `words` is sent to the agent.
fn ask_for_verdict(call: &Call<'_>, question: &Question, words: &NewPrompt) -> Reply {
    let choice = |verdict: Verdict| {
        let answer = Action::Answer {
            question: question.id,
            response: Response::WithWords {
                verdict,
                id: words.id,
                text: words.text.clone(),
            },
        };
        Choice::new(verdict.label(), "", call.request(answer))
    };
    let asked = question.ask_for_verdict(&words.text);
    let choices = asked.verdicts.into_iter().map(choice).chain([Choice::cancel()]);
    Reply::dialog(asked.title, asked.text, MenuKind::Confirm, choices.collect())
}

pub fn set_can_answer(state: &mut State, caller: &Caller, can_answer: bool) {
    state.clients.set_can_answer(caller.id, can_answer);
    state.tabs.touch_all();
}
