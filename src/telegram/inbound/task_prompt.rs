//! Asks for a task's prompt after a bare `/task`. Telegram's menu sends a command at once, so the user cannot add a
//! prompt to it.
//!
//! The stored message is the only state. It waits for a prompt for as long as it has buttons.

use crate::protocol::{Outcome, Reply};
use crate::store::telegram as table;
use crate::telegram::api::ChatThread;
use crate::telegram::outbound::{Button, ButtonAction, OutgoingMessage, SharedState, StoredMessage};
use crate::util::time::Timestamp;

const KEY_START: &str = "task-prompt/";
const USAGE: &str = "Usage: /task PROMPT";
const QUESTION: &str = "What should the task do? Your next message here starts it, in a new worktree.";
/// How long the question applies to a message that is not a reply to it.
const OPEN_SECONDS: i64 = 600;

/// Turns `message` into the question, if `reply` is the server's usage text for `/task`. Returns false for any other
/// reply, such as an error about a folder that is not in a repository.
pub fn compose(shared: &SharedState<'_>, message: &mut OutgoingMessage, reply: &Reply) -> bool {
    let Some(remarks) = reply.text.strip_prefix(USAGE) else {
        return false;
    };
    message.key = format!("{KEY_START}{}/{}", Timestamp::now().0 / 1_000_000, message.key);
    message.text = shared.conversations.words(&format!("{QUESTION}{remarks}"));
    if let Outcome::Menu(menu) = &reply.outcome {
        for choice in &menu.choices {
            let action = choice.request.clone().map(ButtonAction::Request);
            message.buttons.extend(action.map(|it| Button::new(&choice.label, &it)));
        }
    }
    message.buttons.push(Button::new("Cancel", &ButtonAction::Nothing));
    true
}

pub fn is_question(message: &StoredMessage) -> bool {
    message.key().starts_with(KEY_START)
}

/// Returns true if the question applies to a message that the user wrote at `date`, in seconds since the Unix epoch.
pub fn is_recent(question: &StoredMessage, date: i64) -> bool {
    let asked = question.key().split('/').nth(1).and_then(|it| it.parse().ok());
    asked.is_some_and(|asked| date.saturating_sub(asked) <= OPEN_SECONDS)
}

/// Returns the questions at this place that still wait for a prompt, oldest first.
pub async fn waiting_at(shared: &SharedState<'_>, place: ChatThread) -> Vec<StoredMessage> {
    let mut questions = shared
        .outbox
        .find_all(place.chat, table::task_prompts_with_buttons)
        .await;
    questions.retain(|question| question.content.asked_at == Some(place.thread.unwrap_or(0)));
    questions
}

/// Removes the buttons of these questions, so that they do not apply to any later message.
pub fn close(shared: &SharedState<'_>, questions: Vec<StoredMessage>) {
    for mut question in questions {
        question.content.buttons.clear();
        shared.outbox.defer(vec![question.into_edit()]);
    }
}
