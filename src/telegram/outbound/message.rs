//! Text to send to Telegram. A long text is split into several Telegram messages.

use std::io;

use super::attachment::Attachment;
use super::button::Button;
use super::content::{Content, HeadingPosition, PostedQuestion};
use crate::model::{ConversationId, MessageId, ProjectId};
use crate::store::telegram::{MessageRow, TelegramWrite, Urgency};
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::Address;
use crate::telegram::render::{Style, Text, split};
use crate::telegram::tables::to_json;
use crate::util::process::off_thread;
use crate::util::text::{excerpt, head_and_tail};

/// The maximum number of Telegram messages for one text. A longer text is sent as a file.
const MAX_PARTS: usize = 4;
const UPLOAD_LIMIT: usize = 45 << 20;

#[derive(Default)]
pub struct OutgoingMessage {
    /// Identifies the message in its chat. Posting the same key again edits the message.
    pub key: String,
    pub project: Option<ProjectId>,
    pub conversation: Option<ConversationId>,
    /// True if the message can quote conversations other than its own. Such a message must be erased when any
    /// conversation is deleted.
    pub quotes_others: bool,
    pub heading: String,
    pub heading_position: HeadingPosition,
    pub text: Text,
    pub attachment: Option<Attachment>,
    pub buttons: Vec<Button>,
    pub keeps_buttons: bool,
    pub is_loud: bool,
    pub urgency: Urgency,
    /// See [`Content::asked_at`].
    pub asked_at: Option<i64>,
    pub question: Option<PostedQuestion>,
}

/// One of the Telegram messages of an [`OutgoingMessage`], ready to be stored.
pub struct Part {
    key: String,
    json: String,
    /// True if this part must still be sent as a message when a long backlog of unsent messages is replaced by a file.
    pub is_kept: bool,
}

impl OutgoingMessage {
    pub fn new(text: Text) -> Self {
        Self {
            key: MessageId::fresh().to_string(),
            text,
            ..Self::default()
        }
    }

    pub fn about(self, address: Address, heading: String) -> Self {
        Self {
            project: Some(address.project),
            conversation: address.conversation,
            heading,
            ..self
        }
    }

    /// Returns the database writes that delete the message with this key from each chat. If the message has not been
    /// sent yet, it is never sent. A reply to the deleted message still reaches its conversation. The key cannot be
    /// used again.
    ///
    /// `key` names one Telegram message. The keys of [`Self::numbered_parts`] are `KEY/0`, `KEY/1` and so on.
    pub fn removal(chats: &[i64], key: &str) -> Vec<TelegramWrite> {
        let remove = |&chat| TelegramWrite::Remove {
            chat,
            key: key.to_owned(),
        };
        chats.iter().map(remove).collect()
    }

    /// Returns the database writes that delete everything that [`Self::parts`] put before the last part of a message.
    pub fn removal_of_earlier_parts(chats: &[i64], key: &str) -> Vec<TelegramWrite> {
        let keys = (0..MAX_PARTS - 1).map(|index| format!("{key}/{index}"));
        keys.chain([format!("{key}/file")])
            .flat_map(|key| Self::removal(chats, &key))
            .collect()
    }

    pub fn reply_at(&mut self, place: ChatThread) {
        self.urgency = Urgency::Reply;
        self.asked_at = Some(place.thread.unwrap_or(0));
    }

    /// Splits the text into Telegram messages. The last part gets the buttons and this message's own key.
    pub fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut texts = split(&self.text);
        if texts.len() > MAX_PARTS {
            let whole = self.text.to_plain();
            parts.push(file_part(
                self.file_key(),
                self.caption(),
                "message.txt".to_owned(),
                &whole,
            ));
            let mut start = Text::styled(Style::default(), &excerpt(&whole, 300));
            start
                .gap(2)
                .push(Style::italic(), "The full text is in the file above.");
            texts = split(&start);
        }
        let Some(last) = texts.pop() else { return parts };
        parts.extend(self.numbered_parts(texts));
        let last = Content {
            is_loud: self.is_loud,
            buttons: self.buttons.clone(),
            keeps_buttons: self.keeps_buttons,
            ..self.content(last)
        };
        parts.push(Part {
            key: self.key.clone(),
            json: to_json(&last),
            is_kept: true,
        });
        parts
    }

    /// Splits the text into any number of Telegram messages. Only the first part can notify, so that the notification
    /// shows the start of the text. The last part gets the buttons.
    pub fn parts_notifying_first(&self) -> Vec<Part> {
        let texts = split(&self.text);
        let count = texts.len();
        let part = |(index, html)| {
            let mut content = self.content(html);
            content.is_loud = self.is_loud && index == 0;
            if index + 1 == count {
                content.buttons = self.buttons.clone();
                content.keeps_buttons = self.keeps_buttons;
            }
            Part {
                key: format!("{}/{index}", self.key),
                json: to_json(&content),
                is_kept: true,
            }
        };
        texts.into_iter().enumerate().map(part).collect()
    }

    /// Creates one `Part` for each of the `texts`. A part's key depends only on its position. So when a longer version
    /// of the text is posted, the messages that were already sent are edited.
    pub fn numbered_parts(&self, texts: Vec<String>) -> Vec<Part> {
        let part = |(index, html)| Part {
            key: format!("{}/{index}", self.key),
            json: to_json(&self.content(html)),
            is_kept: false,
        };
        texts.into_iter().enumerate().map(part).collect()
    }

    /// Creates a `Part` with an attached file. The closure `text` produces the file's content. The closure runs on
    /// another thread, because the file can be large.
    pub async fn file(
        &self,
        name: &str,
        text: impl FnOnce() -> io::Result<String> + Send + 'static,
    ) -> anyhow::Result<Part> {
        let key = self.file_key();
        let caption = self.caption();
        let name = name.to_owned();
        off_thread(move || Ok(file_part(key, caption, name, &text()?))).await?
    }

    pub fn writes(&self, chats: &[i64], parts: &[Part]) -> Vec<TelegramWrite> {
        let conversation = if self.quotes_others { None } else { self.conversation };
        let mut writes = Vec::new();
        for &chat in chats {
            for Part { key, json, is_kept } in parts {
                let row = MessageRow {
                    chat,
                    key: key.clone(),
                    project: self.project.clone(),
                    conversation,
                    urgency: if *is_kept && self.urgency == Urgency::Foldable {
                        Urgency::InOrder
                    } else {
                        self.urgency
                    },
                    json: json.clone(),
                };
                writes.push(TelegramWrite::Post(row));
            }
        }
        writes
    }

    fn content(&self, html: String) -> Content {
        let asked_in = if self.quotes_others { self.conversation } else { None };
        Content {
            html,
            heading: self.heading.clone(),
            attachment: self.attachment.clone(),
            heading_position: self.heading_position,
            asked_in,
            asked_at: self.asked_at,
            question: self.question.clone(),
            ..Content::default()
        }
    }

    fn file_key(&self) -> String {
        format!("{}/file", self.key)
    }

    fn caption(&self) -> Content {
        self.content(split(&Text::styled(Style::default(), "The whole text.")).concat())
    }
}

fn file_part(key: String, caption: Content, name: String, text: &str) -> Part {
    let file = Some((name, head_and_tail(text, UPLOAD_LIMIT).into_owned()));
    Part {
        key,
        json: to_json(&Content { file, ..caption }),
        is_kept: true,
    }
}
