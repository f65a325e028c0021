//! Handles everything that Friday sends to Telegram. `Mirror` converts transcripts to messages and stores them in the
//! outbox. `Sender` delivers the stored messages.

mod action;
mod askers;
mod attachment;
mod backlog;
mod button;
mod changed_files;
mod changes;
mod content;
mod cursor;
mod images;
mod menu;
mod message;
mod mirror;
mod narrator;
mod order;
mod outbox;
mod pace;
mod passage;
mod questions;
mod report;
mod sender;
mod shared;
mod stored_action;
mod tail;
mod topics;
mod typing;
mod uploader;

pub use action::{ButtonAction, Input};
pub use button::Button;
pub use changed_files::add_changed_files;
pub use content::{HeadingPosition, NEXT_PAGE};
pub use menu::{CHOICE_KEY, add_menu, project_names};
pub use message::OutgoingMessage;
pub use mirror::Mirror;
pub use outbox::StoredMessage;
pub use questions::{question_in_key, question_key, reveal_question};
pub use sender::Sender;
pub use shared::SharedState;
pub use uploader::{file_message, send_to_all};
