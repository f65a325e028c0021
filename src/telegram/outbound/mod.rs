//! From the core to the phone: the mirror writes messages into the outbox, and the sender delivers them.

mod action;
mod backlog;
mod button;
mod changes;
mod content;
mod format_1;
mod menu;
mod message;
mod mirror;
mod outbox;
mod pace;
mod passage;
mod questions;
mod sender;
mod tail;
mod topics;
mod typing;

pub use action::{ButtonAction, Input};
pub use button::Button;
pub use changes::PendingChanges;
pub use content::NEXT_PAGE;
pub use menu::{CHOICE_KEY, add_menu, project_names};
pub use message::OutgoingMessage;
pub use mirror::Mirror;
pub use outbox::{Outbox, StoredMessage};
pub use questions::{QuestionMessages, question_in_key, question_key};
pub use sender::Sender;
pub use topics::Topics;
pub use typing::Typing;
