//! Finds, ranks and previews the project folders on disk, and checks whether they are trusted.

mod error;
mod file_scan;
mod finder;
pub mod folder_list;
mod listing;
mod locate;
pub mod named_file;
mod nested;
pub mod own_rules;
mod preview;
mod probe;
mod query;
mod ranking;
mod rules;
pub mod trust;

pub use error::FindError;
pub use file_scan::FileScan;
pub use finder::{Found, find, list_candidates};
pub use listing::{Folder, Listing, Scope};
pub use locate::{at, enclosing, siblings_dir};
pub use nested::nested_projects;
pub use preview::{changes, preview};
pub use probe::{FolderInfo, Probe, probe, why_missing};
pub use query::Query;
pub use ranking::{Ranking, literal_pattern, matched_graphemes, usage_rank};
pub use rules::is_marked;
