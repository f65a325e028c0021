//! A message as it should read, and putting it in the outbox.

use crate::model::ConversationId;
use crate::model::MessageId;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::QuestionId;
use crate::util::text::excerpt;
use crate::util::text::head_and_tail;
use crate::util::text::one_line;
use serde::Deserialize;
use serde::Serialize;

use super::Bridge;
use super::api::Keyboard;
use super::render::Style;
use super::render::Text;
use crate::protocol::Request;
use crate::store::Write;
use crate::store::telegram::Change;
use crate::store::telegram::Draft;

const BUTTONS_PER_PAGE: usize = 8;
/// Text that needs more messages than this comes as a file.
const MAX_PARTS: usize = 4;
const UPLOAD_LIMIT: usize = 45 << 20;
pub const NEXT_PAGE: &str = "more";

/// Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub(super) html: String,
    /// A file's name and text. The HTML is its caption.
    pub(super) file: Option<(String, String)>,
    pub(super) is_loud: bool,
    pub(super) buttons: Vec<Button>,
    pub(super) page: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// An [`Action`]. One that a later Friday cannot read makes a stale button, not a lost message.
    action: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Request(Request),
    /// Sends what the user wrote, now that they have confirmed it.
    Send {
        project: ProjectId,
        id: PromptId,
        text: String,
    },
    Reveal {
        project: ProjectId,
        question: QuestionId,
    },
    Nothing,
}

impl Button {
    pub fn new(label: &str, action: &Action) -> Self {
        // Paths differ at their ends.
        let label = one_line(label.trim());
        let tail = &label[label.ceil_char_boundary(label.len().saturating_sub(90))..];
        let label =
            if label.starts_with('/') && tail.len() < label.len() { format!("…{tail}") } else { excerpt(&label, 90) };
        Self {
            label: if label.is_empty() { "…".to_owned() } else { label },
            action: serde_json::to_value(action).unwrap_or_default(),
        }
    }

    pub fn action(&self) -> Option<Action> {
        Action::deserialize(&self.action).ok()
    }
}

impl Content {
    /// The data of a button names the stored message, never a path or a command.
    pub(super) fn keyboard(&self, id: MessageId) -> Keyboard {
        let pages = self.buttons.len().div_ceil(BUTTONS_PER_PAGE).max(1);
        let page = self.page % pages;
        let shown = self.buttons.iter().enumerate().skip(page * BUTTONS_PER_PAGE).take(BUTTONS_PER_PAGE);
        let more = (pages > 1).then(|| (format!("More… ({}/{pages})", page + 1), format!("{id}:{NEXT_PAGE}")));
        shown.map(|(index, button)| (button.label.clone(), format!("{id}:{index}"))).chain(more).collect()
    }

    /// The same message without its buttons, saying what came of them.
    pub(super) fn settled(&self, verdict: &str) -> Self {
        let verdict = Text::default().push(Style::italic(), &excerpt(verdict, 300)).split("").concat();
        Self { html: format!("{}\n\n{verdict}", self.html.trim_end()), buttons: Vec::new(), ..self.clone() }
    }
}

/// Something to tell, which may take several messages.
#[derive(Default)]
pub struct OutgoingMessage<'a> {
    /// Writing the same key again edits the messages.
    pub key: String,
    pub project: Option<&'a ProjectId>,
    pub conversation: Option<ConversationId>,
    pub heading: &'a str,
    pub text: Text,
    pub buttons: Vec<Button>,
    pub is_loud: bool,
}

impl<'a> OutgoingMessage<'a> {
    pub fn new(text: Text) -> Self {
        Self { key: MessageId::fresh().to_string(), text, ..Self::default() }
    }

    pub fn about(self, project: &'a Project) -> Self {
        Self { project: Some(&project.id), heading: project.name(), ..self }
    }

    /// The last message has the letter's own key, and the buttons.
    pub fn messages(&self) -> Vec<(String, Content)> {
        let mut parts = self.text.split(self.heading);
        let mut messages = Vec::new();
        if parts.len() > MAX_PARTS {
            messages.push((format!("{}/file", self.key), self.file("message.txt", &self.text.to_plain())));
            let whole = self.text.to_plain();
            let pointer = Text::default()
                .plain(&excerpt(&whole, 300))
                .gap(2)
                .push(Style::italic(), "All of it is in the file above.")
                .split(self.heading);
            parts = pointer;
        }
        let last = parts.pop().unwrap_or_default();
        let earlier = parts
            .into_iter()
            .enumerate()
            .map(|(index, html)| (format!("{}/{index}", self.key), Content { html, ..Content::default() }));
        messages.extend(earlier);
        let last = Content { html: last, is_loud: self.is_loud, buttons: self.buttons.clone(), ..Content::default() };
        messages.extend((!last.html.is_empty()).then(|| (self.key.clone(), last)));
        messages
    }

    pub fn file(&self, name: &str, content: &str) -> Content {
        let html = Text::default().plain("The whole text.").split(self.heading).concat();
        Content {
            html,
            file: Some((name.to_owned(), head_and_tail(content, UPLOAD_LIMIT).into_owned())),
            ..Content::default()
        }
    }

    pub fn changes(&self, chats: &[i64], messages: &[(String, Content)]) -> Vec<Change> {
        let to_chat = |chat: &i64| {
            let chat = *chat;
            messages.iter().cloned().map(move |(key, content)| {
                Change::Post(Draft {
                    chat,
                    key,
                    project: self.project.cloned(),
                    conversation: self.conversation,
                    content,
                })
            })
        };
        chats.iter().flat_map(to_chat).collect()
    }
}

impl Bridge {
    pub(super) fn post(&self, chats: &[i64], outgoing: &OutgoingMessage) {
        self.queue(outgoing.changes(chats, &outgoing.messages()));
    }

    pub(super) fn queue(&self, changes: Vec<Change>) {
        self.store.defer(changes.into_iter().map(Write::Telegram));
        self.outbox.wake();
    }

    /// A reply that is about no project.
    pub(super) fn say(&self, chat: i64, text: &str) {
        self.post(&[chat], &OutgoingMessage::new(self.words(text)));
    }

    pub(super) fn words(&self, text: &str) -> Text {
        let known = self.hub.known_projects();
        let mut words = Text::default();
        words.words(text, &known.iter().map(|project| project.shown.as_str()).collect::<Vec<_>>());
        words
    }
}
