//! What the picker and the completions learn about a machine's disk. Each path is spelled as that machine spells it.

use serde::{Deserialize, Serialize};

use super::project::{Project, RecentProject, Usage};
use super::trust::Grant;

/// The most folders that a host lists at once.
pub const MAX_LISTED_FOLDERS: usize = 100_000;
/// The most files that are offered for an `@` mention.
pub const MAX_FILE_MATCHES: usize = 50;

/// Where the user is on one machine. This decides which folders count as siblings, and which project comes first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Viewpoint {
    /// The project that the user works in. If this is `None`, the machine's stored active project takes its place.
    pub current: Option<Project>,
    /// The project that was on screen before. If this is `None`, the machine's stored previous project takes its place.
    pub previous: Option<Project>,
    /// A folder whose children are listed in place of the current project's siblings.
    pub parent: Option<Project>,
}

/// The stored facts that a search for projects starts from.
#[derive(Debug, Default)]
pub struct ProjectHistory {
    pub recent: Vec<RecentProject>,
    pub grants: Vec<Grant>,
    pub active: Option<Project>,
    pub previous: Option<Project>,
}

/// A list of folders in the form in which a host sends it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FolderList {
    pub groups: Vec<FolderGroup>,
    /// The reason why folders are missing from the list, if any are.
    pub problem: Option<String>,
}

/// Folders that have the same parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FolderGroup {
    pub parent: String,
    pub are_siblings: bool,
    pub folders: Vec<(String, Option<Usage>)>,
}

/// The information that the picker shows about a folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    pub branch: Option<String>,
    pub last_commit: Option<String>,
    pub changes: Changes,
    /// The name of the instructions file, and the start of its text.
    pub rules: Option<(String, String)>,
}

/// The uncommitted changes in a folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// One line for each of the first few changes.
    pub first: Vec<String>,
    /// The number of changes that are not in `first`.
    pub more: usize,
}

/// The files that match an `@` mention best.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileMatches {
    pub query: String,
    pub paths: Vec<String>,
    /// True if the folder scan has ended, so that no better match will be found.
    pub is_complete: bool,
    /// True if the query itself is the path of a file or a folder. That path may be one that the scan leaves out.
    pub is_exact: bool,
}
