//! Answers a remote client's questions about this machine's disk.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::cli::lookup;
use crate::config::Config;
use crate::model::{FileMatches, Paths, Project, Viewpoint};
use crate::project::{FileScan, FindError, Found, Listing, Scope, folder_list};
use crate::protocol::{FindOutcome, HostProjects, Lookup, LookupResult};
use crate::util::process::off_thread;
use crate::{project, store};

/// The state that one proxy keeps between lookups.
#[derive(Clone)]
pub struct Lookups {
    paths: Paths,
    config: Arc<Config>,
    /// The newest scan for `@`, with the number that the client gave it.
    scan: Arc<Mutex<Option<(u64, FileScan)>>>,
}

impl Lookups {
    pub fn new(paths: Paths, config: Config) -> Self {
        Self {
            paths,
            config: Arc::new(config),
            scan: Arc::default(),
        }
    }

    /// Answers one lookup. The work runs on another thread, so that a slow disk does not delay the relay.
    pub async fn answer(&self, lookup: Lookup) -> LookupResult {
        let lookups = self.clone();
        match off_thread(move || lookups.read(lookup)).await {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => LookupResult::Failed(format!("{error:#}")),
            Err(error) => LookupResult::Failed(error.to_string()),
        }
    }

    fn read(&self, lookup: Lookup) -> Result<LookupResult> {
        let scope = || anyhow::Ok(self.scope(Viewpoint::default())?.0);
        Ok(match lookup {
            Lookup::Find { query } => LookupResult::Find(self.find(&query)?),
            Lookup::Projects(viewpoint) => LookupResult::Projects(self.projects(viewpoint)?),
            Lookup::Nested => LookupResult::Folders(folder_list::pack(project::nested_projects(&scope()?), None)),
            Lookup::Children { dir } => {
                project::at(Path::new(&dir))?;
                LookupResult::Folders(folder_list::pack(Listing::children(Path::new(&dir), &scope()?), None))
            }
            Lookup::Preview { dir } => LookupResult::Preview(project::preview(Path::new(&dir))),
            Lookup::Changes { dir } => LookupResult::Changes(project::changes(Path::new(&dir), &scope()?)),
            Lookup::Files { project, scan, query } => LookupResult::Files(self.files(project, scan, &query)),
        })
    }

    fn scope(&self, viewpoint: Viewpoint) -> Result<(Scope, Option<Project>)> {
        let home = self.paths.home.clone();
        let roots = self.config.roots(&home);
        let history = store::peek(&self.paths.database(), store::projects::history)?;
        Ok(Scope::seen_from(viewpoint, history, home, roots))
    }

    fn find(&self, query: &str) -> Result<FindOutcome> {
        let scope = lookup::scope(&self.paths, &self.config, None)?;
        Ok(match project::find(&scope, query) {
            Ok(Found::Match(project)) => FindOutcome::Match(project),
            Ok(Found::Candidates(candidates)) => FindOutcome::Candidates(project::list_candidates(&candidates)),
            Err(error @ FindError::NoQuery) => FindOutcome::Usage(error.to_string()),
            Err(error) => FindOutcome::NotFound(error.to_string()),
        })
    }

    fn projects(&self, viewpoint: Viewpoint) -> Result<HostProjects> {
        let (scope, previous) = self.scope(viewpoint)?;
        let listing = Listing::read(&scope);
        let problem = listing.problem();
        Ok(HostProjects {
            folders: folder_list::pack(listing.folders, problem),
            base: scope.base.to_string_lossy().into_owned(),
            previous,
            recent: scope.recent,
        })
    }

    fn files(&self, project: String, number: u64, query: &str) -> FileMatches {
        // The lock is not held during a step, so that a disk that hangs does not block the scans of other projects.
        let newest = || self.scan.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = newest().take_if(|(kept, _)| *kept == number);
        let mut scan = kept.map_or_else(|| FileScan::new(project.into()), |(_, scan)| scan);
        let matches = scan.step(query);
        let mut newest = newest();
        if newest.as_ref().is_none_or(|(other, _)| *other < number) {
            *newest = Some((number, scan));
        }
        matches
    }
}
