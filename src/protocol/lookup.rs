//! Questions about a machine's disk, which `friday proxy` answers for a client on another machine.
//!
//! Each path is spelled as the host spells it, without the host's name in front.

use serde::{Deserialize, Serialize};

use crate::model::{Changes, FileMatches, FolderList, Preview, Project, RecentProject, Viewpoint};

/// A question to a host. The answer is the [`LookupResult`] of the same name, unless the variant names another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Lookup {
    /// Finds the project that a name or a path means, as `friday find` does on the host.
    Find { query: String },
    /// Lists the folders that the picker offers.
    Projects(Viewpoint),
    /// Lists the projects that are more than one level below a root. The answer is `Folders`.
    Nested,
    /// Lists the folders in `dir`. The answer is `Folders`.
    Children { dir: String },
    /// Reads the preview of a folder, without its changes.
    Preview { dir: String },
    /// Lists the uncommitted changes in a folder, if the host trusts that folder.
    Changes { dir: String },
    /// Scans some more of a project's files, and returns the best matches so far. Lookups that have the same `scan`
    /// continue the same scan.
    Files { project: String, scan: u64, query: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LookupResult {
    Find(FindOutcome),
    Projects(HostProjects),
    Folders(FolderList),
    Preview(Preview),
    Changes(Changes),
    Files(FileMatches),
    /// The host could not answer, for example because its settings have a mistake. Any lookup can get this answer.
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FindOutcome {
    Match(Project),
    /// Several projects match. This is the message that lists them.
    Candidates(String),
    /// The query is empty. This is the message that explains the usage.
    Usage(String),
    /// No project matches, or the path cannot be opened. This is the message that says why.
    NotFound(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HostProjects {
    pub folders: FolderList,
    /// The folder that relative paths are resolved from.
    pub base: String,
    /// The previous project, if its folder still exists.
    pub previous: Option<Project>,
    pub recent: Vec<RecentProject>,
}
