//! The terminal UI. It owns its view and its drafts; every rule lives in the core.
//!
//! Imports point one way: `app`, `components`, `widgets`, `render`. Only `app` uses `terminal`.

mod app;
mod components;
mod render;
mod search;
mod terminal;
mod typing;
mod widgets;

pub use app::{Exit, pick, run};
pub use components::{Overview, TranscriptView};
pub use search::{ScopeLoader, search_files};
