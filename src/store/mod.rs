//! The SQLite database, with one writer thread and several readers. All SQL is in this module.

mod backlog;
pub mod conversations;
mod database;
mod handle;
mod open;
pub mod projects;
mod purge;
pub mod search;
pub mod telegram;
#[cfg(test)]
mod tests;
pub mod transcripts;
mod write;
mod writer;

pub use backlog::{Revision, StoreStatus};
pub use database::Database;
pub use handle::{ReadView, Store};
pub use open::{FORMAT, check_integrity, is_outdated, peek};
pub use rusqlite::Result as ReadResult;
pub use transcripts::user_prompts;
pub use write::{StateKey, Write};
