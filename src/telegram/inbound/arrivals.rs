//! Shows the result of a command that leads to another conversation, such as `/project`, `/new` or `/task`.

use super::addressing::Addressing;
use super::update::Trigger;
use crate::model::{ConversationId, PageRange, SearchPosition, Summary};
use crate::protocol::{Command, Outcome, Request, Target};
use crate::store::telegram::Urgency;
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::outbound::{Button, ButtonAction, OutgoingMessage, SharedState};
use crate::telegram::render::{Text, from_markdown};

pub struct Arrival {
    pub conversation: ConversationId,
    /// The server's reply.
    pub text: String,
    pub kind: ArrivalKind,
    /// True if a turn is about to run. Its messages then create the conversation's topic.
    pub has_turn: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ArrivalKind {
    Project,
    Conversation,
    Task,
}

impl ArrivalKind {
    /// Returns the kind of a request whose outcome is `Moved`.
    pub fn of_move(request: &Request) -> Self {
        match (request, request.command()) {
            (Request::Trusting { request, .. }, _) => Self::of_move(request),
            (Request::Open { .. }, _) | (_, Some(Command::Project(_) | Command::PreviousProject)) => Self::Project,
            _ => Self::Conversation,
        }
    }
}

/// Shows the result where the user gave the command. If that is a topic that the user made, and the conversation has no
/// topic yet, the topic becomes the conversation's topic.
pub async fn show(shared: &SharedState<'_>, addressing: &Addressing<'_>, trigger: Trigger, arrival: Arrival) {
    let place = trigger.place;
    let id = arrival.conversation;
    shared.askers.record(id, place);
    shared.typing.begin(place.chat, id);
    let active = shared.conversations.active();
    if active.conversation == Some(id) {
        addressing.record_switch(place.chat, trigger.message, active);
    }
    let Some(summary) = shared.conversations.open(id) else {
        return shared.outbox.say(place, &arrival.text);
    };
    let has_topic = shared.topics.place_of(place.chat, id).await.thread.is_some();
    if !has_topic {
        shared.topics.adopt(place, id).await;
    }
    let mut text = arrival.text;
    if arrival.kind == ArrivalKind::Task {
        text += "\nTo write to the task, reply to this message.";
    }
    let topic_here = shared.topics.at(place).await.map(|topic| topic.conversation);
    let is_elsewhere = shared.topics.is_on() && topic_here != Some(id);
    if is_elsewhere {
        text += "\nThat conversation has its own topic.";
        text += match (topic_here, place.thread) {
            (Some(_), _) => " This topic is unchanged.",
            (None, Some(_)) => " A prompt here starts a new conversation.",
            (None, None) => "",
        };
    }
    let mut message = about(shared, &summary, shared.conversations.words(text.trim_start()));
    message.buttons = next_steps(&summary, arrival.kind);
    message.keeps_buttons = true;
    shared.outbox.reply(place, message);
    // A topic is created for a conversation's first message. Without one, the user would have nowhere to continue.
    if is_elsewhere && !has_topic && !arrival.has_turn {
        let first = about(shared, &summary, shared.conversations.words("Write your prompt here."));
        let first = OutgoingMessage {
            urgency: Urgency::Reply,
            ..first
        };
        shared.outbox.post(&[place.chat], &first);
    }
}

/// Shows the transcript entry that a search has found.
pub async fn show_hit(shared: &SharedState<'_>, place: ChatThread, conversation: ConversationId, hit: SearchPosition) {
    let range = PageRange::From(hit.seq);
    let reply = shared.conversations.ask(Request::Read { conversation, range }).await;
    if let Outcome::Page(page) = reply.outcome
        && let Some(entry) = page.entries.first()
        && let Some(summary) = shared.conversations.open(conversation)
    {
        let found = about(shared, &summary, from_markdown(&entry.text));
        shared.outbox.reply(place, found);
    }
}

/// Returns a message about the conversation. The server's reply already names the project, so the message has a heading
/// only if the project has several conversations.
fn about(shared: &SharedState<'_>, summary: &Summary, text: Text) -> OutgoingMessage {
    let address = Address::from(summary);
    let heading = match shared.conversations.distinction(&address, Titles::IfMirrored) {
        Some(_) => shared.conversations.heading(&address, Titles::IfMirrored),
        None => String::new(),
    };
    OutgoingMessage::new(text).about(address, heading)
}

fn next_steps(summary: &Summary, kind: ArrivalKind) -> Vec<Button> {
    let button = |label, command: Command| {
        let request = Request::To(Target::Project(summary.project.clone()), command.into());
        Button::new(label, &ButtonAction::Request(request))
    };
    match kind {
        ArrivalKind::Project => {
            let mut buttons = vec![button("New conversation", Command::New(None))];
            if summary.branch.is_some() {
                buttons.push(button("New task", Command::Task(None)));
            }
            buttons
        }
        ArrivalKind::Task => vec![button("Overview", Command::Overview)],
        ArrivalKind::Conversation => Vec::new(),
    }
}
