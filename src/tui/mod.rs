//! The terminal UI. It owns what is on screen and the drafts. All other rules are in the server.
//!
//! Imports point one way: `app`, `components`, `widgets`, `render`. Only `app` uses `terminal`.

mod app;
mod components;
mod render;
mod search;
mod terminal;
mod typing;
mod widgets;

pub use app::{Exit, TerminalError, pick, run};
pub use components::{Overview, TranscriptView};
pub use search::{ScopeLoader, search_files};
