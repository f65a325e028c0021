//! The parts that several components are made of. They know nothing of conversations.

mod editor;
mod editor_layout;
mod filter;
mod guard;
mod history;
mod list;
mod units;

pub use editor::Editor;
pub use filter::{Filter, FilterInput};
pub use guard::AnswerGuard;
pub use history::History;
pub use list::{List, ListInput};
