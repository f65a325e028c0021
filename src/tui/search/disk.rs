//! The one interface through which the picker and the completions read a machine's disk and database.

use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::files::FileSearch;
use crate::client::remote::HostStatus;
use crate::model::{Changes, Host, Preview, Project, Viewpoint};
use crate::project::{Query, Ranking, Scope};

/// The answer of a disk, or a message that says why there is none.
pub type Answer<T> = BoxFuture<'static, Result<T, String>>;

/// The disk of this machine or of a host. Each path is spelled as that machine spells it.
///
/// The local disk does its work before it returns an [`Answer`]. So call those methods only on a search's thread.
pub trait Disk: Send + Sync {
    /// Returns `None` for this machine.
    fn host(&self) -> Option<&Host>;

    fn status(&self) -> HostStatus;

    /// Tries to reach the machine again at once. Call this only if the user has asked for the machine.
    fn reconnect(&self);

    fn parse(&self, text: &str, scope: &Scope) -> Query;

    /// Returns the project at `path`, with its host in front. This never waits for the network.
    fn project_at(&self, path: &Path, scope: &Scope) -> Result<Project, String>;

    /// Returns what [`Self::catalog`] answered last, to be shown while it answers again.
    fn last_catalog(&self) -> Option<Catalog>;

    fn catalog(&self, viewpoint: Viewpoint) -> Answer<Catalog>;

    /// Lists the projects that are more than one level below a root.
    fn nested(&self, scope: &Scope) -> Answer<Ranking>;

    /// Lists the folders in `dir`. Fails if `dir` cannot be opened as a project.
    fn children(&self, dir: &Path, scope: &Scope) -> Answer<Ranking>;

    /// Fails if `path` cannot be opened as a project.
    fn check(&self, path: &Path) -> Answer<()>;

    /// Reads the preview of `dir`, without its changes.
    fn preview(&self, dir: &Path) -> Answer<Preview>;

    fn changes(&self, dir: &Path, scope: &Scope) -> Answer<Changes>;

    /// Starts a search among a project's files.
    fn search_files(&self, project: &Path) -> FileSearch;
}

/// The folders of one machine that the picker offers.
pub struct Catalog {
    pub scope: Arc<Scope>,
    pub ranking: Ranking,
    pub previous: Option<Project>,
    /// The reason why folders are missing from `ranking`, if any are.
    pub problem: Option<String>,
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            scope: Arc::default(),
            ranking: Ranking::without_disk(Vec::new()),
            previous: None,
            problem: None,
        }
    }
}
