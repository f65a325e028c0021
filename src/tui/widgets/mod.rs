//! Reusable widgets that several components share. The widgets do not depend on conversations.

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
