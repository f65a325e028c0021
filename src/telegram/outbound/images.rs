//! The buttons that send the images of a turn.

use super::action::ButtonAction;
use super::button::Button;
use super::menu::project_names;
use crate::model::{ConversationId, Seq};
use crate::protocol::{Action, Outcome, Request};
use crate::telegram::conversations::Conversations;

/// Returns a button for each of the newest images that a turn created or looked at. `end` is the turn's `End` entry.
///
/// The labels name files, so the caller must not show them for a turn whose text is not sent to Telegram.
pub async fn image_buttons(conversations: &Conversations, conversation: ConversationId, end: Seq) -> Vec<Button> {
    let reply = conversations.ask(Request::ListImages { conversation, end }).await;
    let Outcome::Images(images) = reply.outcome else {
        tracing::debug!("Could not list the images of a turn: {}", reply.text);
        return Vec::new();
    };
    let paths: Vec<_> = images.iter().map(|image| image.path.to_string()).collect();
    let names = project_names(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    let button = |(image, name)| {
        let send = Request::to(conversation, Action::SendImage(image));
        Button::new(&format!("Show {name}"), &ButtonAction::Request(send))
    };
    images.into_iter().zip(names).map(button).collect()
}
