//! Searches the disk on other threads, so that the handling of key presses never waits for the disk.

mod files;
mod previews;
mod projects;
mod worker;

pub use files::{FileSearch, search_files};
pub use previews::Previews;
pub use projects::{Hit, ProjectMatches, ProjectSearch, ScopeLoader, SearchRequest, search_projects};
