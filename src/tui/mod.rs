//! The terminal UI. It manages the screen and the drafts. All other logic is in the server.
//!
//! Each of these modules may import only the modules after it: `app`, `components`, `widgets`, `render`. Only `app`
//! uses `terminal`.

mod app;
mod components;
mod render;
mod search;
mod terminal;
mod typing;
mod widgets;

pub use app::{Destination, Exit, TerminalError, pick, run};
pub use components::{Overview, TranscriptView};
pub use search::{ScopeLoader, search_files};
pub use terminal::programs;
