//! Reads this machine's disk directly.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use futures::{FutureExt, future};

use super::disk::{Answer, Catalog, Disk};
use super::files::{FileSearch, search_files};
use crate::client::remote::HostStatus;
use crate::model::{Changes, Host, Preview, Project, Viewpoint};
use crate::project;
use crate::project::{Listing, Query, Ranking, Scope};

/// A function that returns where to look for projects, and which project comes first while the query is empty. It runs
/// on the search's thread, so it may be slow.
pub trait ScopeLoader: Fn(Viewpoint) -> Result<(Scope, Option<Project>)> + Send + Sync + 'static {}
impl<F: Fn(Viewpoint) -> Result<(Scope, Option<Project>)> + Send + Sync + 'static> ScopeLoader for F {}

pub struct LocalDisk {
    load_scope: Box<dyn ScopeLoader>,
}

impl LocalDisk {
    pub fn new(load_scope: impl ScopeLoader) -> Self {
        Self {
            load_scope: Box::new(load_scope),
        }
    }
}

impl Disk for LocalDisk {
    fn host(&self) -> Option<&Host> {
        None
    }

    fn status(&self) -> HostStatus {
        HostStatus::Connected
    }

    fn reconnect(&self) {}

    fn parse(&self, text: &str, scope: &Scope) -> Query {
        scope.query(text)
    }

    fn project_at(&self, path: &Path, _scope: &Scope) -> Result<Project, String> {
        locate(path)
    }

    fn last_catalog(&self) -> Option<Catalog> {
        None
    }

    fn catalog(&self, viewpoint: Viewpoint) -> Answer<Catalog> {
        let catalog = (self.load_scope)(viewpoint).map(|(scope, previous)| {
            let listing = Listing::read(&scope);
            Catalog {
                scope: Arc::new(scope),
                problem: listing.problem(),
                ranking: Ranking::new(listing.folders),
                previous,
            }
        });
        future::ready(catalog.map_err(|error| format!("{error:#}"))).boxed()
    }

    fn nested(&self, scope: &Scope) -> Answer<Ranking> {
        future::ok(Ranking::new(project::nested_projects(scope))).boxed()
    }

    fn children(&self, dir: &Path, scope: &Scope) -> Answer<Ranking> {
        future::ready(locate(dir).map(|_| Ranking::new(Listing::children(dir, scope)))).boxed()
    }

    fn check(&self, path: &Path) -> Answer<()> {
        future::ready(locate(path).map(drop)).boxed()
    }

    fn preview(&self, dir: &Path) -> Answer<Preview> {
        future::ok(project::preview(dir)).boxed()
    }

    fn changes(&self, dir: &Path, scope: &Scope) -> Answer<Changes> {
        future::ok(project::changes(dir, scope)).boxed()
    }

    fn search_files(&self, project: &Path) -> FileSearch {
        search_files(project.to_owned())
    }
}

fn locate(path: &Path) -> Result<Project, String> {
    project::at(path).map_err(|error| error.to_string())
}
