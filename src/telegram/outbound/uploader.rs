//! Queues the files that the user has asked for, and decides what follows each attempt to send one.
//!
//! Each chat sends its files one at a time, beside its other messages. So a slow upload delays only later files.

use std::path::Path;

use super::attachment::{Attachment, is_photo};
use super::message::OutgoingMessage;
use super::outbox::StoredMessage;
use super::shared::SharedState;
use crate::model::{MessageId, PHONE_FILE_PATIENCE, PhoneFile};
use crate::store::telegram::{MessageQuery, UPLOAD_KEY, Urgency};
use crate::telegram::api::{Api, ApiError, UploadForm};
use crate::telegram::backoff::Backoff;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::render::{Style, Text};
use crate::util::process::off_thread;
use crate::util::text::last_bytes;

/// How often an upload may fail while Telegram answers other calls. Failures during an outage do not count.
const MAX_FAILURES: u32 = 6;
/// The longest path that a caption shows. Telegram allows a caption 1,024 characters, including the heading.
const CAPTION_BYTES: usize = 500;

/// Returns the message that sends `file`. Its caption is the file's path.
pub fn file_message(shared: &SharedState, address: Option<Address>, file: PhoneFile) -> OutgoingMessage {
    let caption = Text::styled(Style::code(), last_bytes(&file.path.to_string(), CAPTION_BYTES));
    let message = OutgoingMessage {
        key: format!("{UPLOAD_KEY}{}", file.copy),
        attachment: Some(Attachment::new(file)),
        urgency: Urgency::Reply,
        ..OutgoingMessage::new(caption)
    };
    with_heading(shared, message, address)
}

fn with_heading(shared: &SharedState, message: OutgoingMessage, address: Option<Address>) -> OutgoingMessage {
    let Some(address) = address else { return message };
    let heading = shared.conversations.heading(&address, Titles::IfMirrored);
    message.about(address, heading)
}

/// Sends a file from the terminal or a script to every chat. It notifies, because the user is not in the chat yet.
pub fn send_to_all(shared: &SharedState, address: Address, file: PhoneFile) {
    let message = OutgoingMessage {
        is_loud: true,
        ..file_message(shared, Some(address), file)
    };
    shared.outbox.post(&shared.conversations.allowed_users(), &message);
}

/// What the earlier attempts to send one file have shown.
#[derive(Default)]
struct Attempts {
    message: Option<MessageId>,
    is_refused_as_photo: bool,
    failures: u32,
    backoff: Backoff,
}

/// What to do after an attempt to send a file has failed.
pub enum AfterFailure {
    TryAgain,
    /// The user has been told, and the message must be marked as done.
    GiveUp,
}

/// The uploads of one chat.
pub struct Uploader<'a> {
    shared: &'a SharedState<'a>,
    folder: &'a Path,
    chat: i64,
    attempts: Attempts,
}

impl<'a> Uploader<'a> {
    /// Creates an uploader for the copies in `folder`.
    pub fn new(shared: &'a SharedState<'a>, folder: &'a Path, chat: i64) -> Self {
        Self {
            shared,
            folder,
            chat,
            attempts: Attempts::default(),
        }
    }

    /// Returns the next message with a file, and decides whether that file goes as a photo.
    pub async fn next(&mut self) -> Option<StoredMessage> {
        let mut message = self.shared.outbox.find(self.chat, MessageQuery::NextUpload).await?;
        if self.attempts.message != Some(message.id) {
            self.attempts = Attempts {
                message: Some(message.id),
                ..Attempts::default()
            };
        }
        if let Some(attachment) = &mut message.content.attachment
            && !self.attempts.is_refused_as_photo
        {
            let copy = attachment.copy_in(self.folder);
            let bytes = attachment.file.bytes;
            if off_thread(move || is_photo(&copy, bytes)).await.unwrap_or(false) {
                attachment.form = UploadForm::Photo;
            }
        }
        Some(message)
    }

    /// Returns true if an approval or a reply is waiting. Those go before a file.
    pub async fn must_yield(&self) -> bool {
        let next = self.shared.outbox.find(self.chat, MessageQuery::NextDue).await;
        next.is_some_and(|next| matches!(next.urgency(), Urgency::Question | Urgency::Reply))
    }

    /// Decides whether to try again. If so, this waits until it is time for that.
    pub async fn handle_failure(&mut self, api: &Api, message: &StoredMessage, error: &ApiError) -> AfterFailure {
        let Some(attachment) = &message.content.attachment else {
            return AfterFailure::GiveUp;
        };
        let is_hopeless = match error {
            ApiError::Refused(_) if attachment.form == UploadForm::Photo => {
                self.attempts.is_refused_as_photo = true;
                return AfterFailure::TryAgain;
            }
            // The chat's rate limiter does the waiting.
            ApiError::TooFast(_) => return AfterFailure::TryAgain,
            ApiError::Refused(_) | ApiError::NoTopic | ApiError::NoChat | ApiError::Unreadable(_) => true,
            ApiError::Outage(_) if api.bot().await.is_ok() => {
                self.attempts.failures += 1;
                self.attempts.failures >= MAX_FAILURES
            }
            _ => false,
        };
        if is_hopeless || attachment.file.copied.age() > PHONE_FILE_PATIENCE {
            self.report_failure(message, &attachment.file, error);
            return AfterFailure::GiveUp;
        }
        let pause = self.attempts.backoff.after(error);
        _ = tokio::time::timeout(pause, self.shared.outbox.wait_for_delivery()).await;
        AfterFailure::TryAgain
    }

    fn report_failure(&self, message: &StoredMessage, file: &PhoneFile, error: &ApiError) {
        let mut text = Text::default();
        text.plain("Could not send ")
            .push(Style::code(), &file.path.to_string())
            .plain(&format!(". {error}. To try again, run /file again."));
        let report = OutgoingMessage {
            urgency: Urgency::Reply,
            asked_at: message.content.asked_at,
            is_loud: message.content.is_loud,
            ..OutgoingMessage::new(text)
        };
        self.shared
            .outbox
            .post(&[self.chat], &with_heading(self.shared, report, message.address()));
    }

    /// Deletes the copy of a file that this chat is done with, unless another chat still waits for the file.
    pub async fn release(&self, message: &StoredMessage) {
        let Some(attachment) = &message.content.attachment else {
            return;
        };
        for chat in self.shared.conversations.allowed_users() {
            let query = MessageQuery::Unsent(message.key().to_owned());
            if self.shared.outbox.find(chat, query).await.is_some() {
                return;
            }
        }
        if let Err(error) = tokio::fs::remove_file(attachment.copy_in(self.folder)).await {
            tracing::debug!("Could not delete the copy of a file that was sent: {error}");
        }
    }
}
