//! Reads a host's disk through its proxy. The host is not trusted, so each answer is checked and cut to size.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::{FutureExt, TryFutureExt};

use super::disk::{Answer, Catalog, Disk};
use super::files::FileSearch;
use crate::client::remote::{HostLink, HostStatus};
use crate::model::{Changes, FileMatches, Host, MAX_FILE_MATCHES, Preview, Project, ProjectId, Viewpoint};
use crate::project::folder_list::{is_plausible_path, unpack};
use crate::project::{Query, Ranking, Scope};
use crate::protocol::{FindOutcome, HostProjects, Lookup, LookupResult};
use crate::util::text::{excerpt, is_unsafe};

const MAX_LINE_BYTES: usize = 1024;
const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_CHANGES: usize = 20;
const MAX_RECENT: usize = 10_000;
/// The time after which a scan for `@` counts as complete, whatever the host says. Enter and Tab wait for the scan.
const SCAN_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct HostDisk {
    link: HostLink,
    /// The projects that the host listed last.
    last: Arc<Mutex<Option<Arc<HostProjects>>>>,
    /// The number of scans for `@` that have been started.
    scans: Arc<AtomicU64>,
}

impl HostDisk {
    /// Also asks for the host's projects in the background, so that the first picker can show them at once.
    pub fn start(link: HostLink) -> Self {
        let disk = Self {
            link,
            last: Arc::default(),
            scans: Arc::default(),
        };
        let projects = disk.projects(Viewpoint::default());
        // If this fails, the picker asks again and shows the error.
        std::thread::spawn(move || _ = block_on(projects));
        disk
    }

    /// Sends a lookup. `accept` returns `None` if the result is of the wrong kind.
    fn ask<T>(&self, lookup: Lookup, accept: impl FnOnce(LookupResult) -> Option<T> + Send + 'static) -> Answer<T> {
        let link = self.link.clone();
        Box::pin(async move {
            match link.look_up(lookup).await.map_err(|error| line(&error))? {
                LookupResult::Failed(error) => Err(line(&error)),
                result => accept(result).ok_or_else(|| {
                    "The host sent an answer that does not fit the question. Run `friday doctor` to check it.".into()
                }),
            }
        })
    }

    fn projects(&self, viewpoint: Viewpoint) -> Answer<Arc<HostProjects>> {
        let last = self.last.clone();
        self.ask(Lookup::Projects(viewpoint), move |result| {
            let LookupResult::Projects(mut projects) = result else {
                return None;
            };
            let is_plausible = |it: &Project| is_plausible_path(&it.shown) && is_plausible_path(&it.id.0);
            projects.previous.take_if(|previous| !is_plausible(previous));
            projects.recent.retain(|recent| is_plausible(&recent.project));
            projects.recent.truncate(MAX_RECENT);
            let projects = Arc::new(projects);
            *last.lock().unwrap_or_else(PoisonError::into_inner) = Some(projects.clone());
            Some(projects)
        })
    }

    fn catalog_of(&self, projects: &HostProjects) -> Catalog {
        let absolute = |path: &str| if is_plausible_path(path) { path } else { "/" }.into();
        let home = self.link.info().map(|info| info.paths.home).unwrap_or_default();
        Catalog {
            scope: Arc::new(Scope {
                base: absolute(&projects.base),
                home: absolute(&home.to_string_lossy()),
                recent: projects.recent.clone(),
                ..Scope::default()
            }),
            ranking: Ranking::without_disk(unpack(&projects.folders)),
            previous: projects.previous.clone(),
            problem: projects.folders.problem.as_deref().map(line),
        }
    }

    fn folders(&self, lookup: Lookup) -> Answer<Ranking> {
        self.ask(lookup, |result| match result {
            LookupResult::Folders(list) => Some(Ranking::without_disk(unpack(&list))),
            _ => None,
        })
    }

    /// Runs one step of a scan on the host. Returns `None` if the host cannot answer now.
    fn scan_step(&self, lookup: Lookup) -> Option<FileMatches> {
        // While the link is connecting, a lookup would wait, and so would Enter and Tab.
        if self.status() != HostStatus::Connected {
            return None;
        }
        let answer = self.ask(lookup, |result| match result {
            LookupResult::Files(matches) => Some(matches),
            _ => None,
        });
        let mut matches = block_on(answer)
            .inspect_err(|_| tracing::debug!("Cannot search the files on {}", self.link.host()))
            .ok()?;
        // A path goes into the draft, where it must stay one line of visible text.
        let is_odd = |path: &str| path.len() > MAX_TEXT_BYTES || path.contains(|c| is_unsafe(c) || c == '\n');
        matches.paths.retain(|path| !is_odd(path));
        matches.paths.truncate(MAX_FILE_MATCHES);
        Some(matches)
    }
}

impl Disk for HostDisk {
    fn host(&self) -> Option<&Host> {
        Some(self.link.host())
    }

    fn status(&self) -> HostStatus {
        self.link.status()
    }

    fn reconnect(&self) {
        match self.status() {
            HostStatus::Down(_) => self.link.retry(),
            HostStatus::Silent => self.link.poke(),
            HostStatus::Connecting | HostStatus::Connected => {}
        }
    }

    fn parse(&self, text: &str, scope: &Scope) -> Query {
        Query::parse_without_disk(text, &scope.base, &scope.home)
    }

    fn project_at(&self, path: &Path, scope: &Scope) -> Result<Project, String> {
        // Only the host can resolve symbolic links. It has done so for each project that was used.
        let known = scope.recent.iter().find(|recent| recent.project.path() == path);
        let id = known.map_or(path, |recent| recent.project.id.path());
        let host = self.link.host();
        Ok(Project {
            id: ProjectId(host.qualify(&text_of(id)).into()),
            shown: host.qualify(&text_of(path)),
        })
    }

    fn last_catalog(&self) -> Option<Catalog> {
        let last = self.last.lock().unwrap_or_else(PoisonError::into_inner).clone()?;
        Some(self.catalog_of(&last))
    }

    fn catalog(&self, viewpoint: Viewpoint) -> Answer<Catalog> {
        let disk = self.clone();
        let projects = self.projects(viewpoint);
        projects.map_ok(move |projects| disk.catalog_of(&projects)).boxed()
    }

    fn nested(&self, _scope: &Scope) -> Answer<Ranking> {
        self.folders(Lookup::Nested)
    }

    fn children(&self, dir: &Path, _scope: &Scope) -> Answer<Ranking> {
        self.folders(Lookup::Children { dir: text_of(dir) })
    }

    fn check(&self, path: &Path) -> Answer<()> {
        let found = self.ask(Lookup::Find { query: text_of(path) }, |result| match result {
            LookupResult::Find(FindOutcome::Match(_)) => Some(Ok(())),
            LookupResult::Find(FindOutcome::NotFound(error)) => Some(Err(line(&error))),
            _ => None,
        });
        found.map(Result::flatten).boxed()
    }

    fn preview(&self, dir: &Path) -> Answer<Preview> {
        self.ask(Lookup::Preview { dir: text_of(dir) }, |result| match result {
            LookupResult::Preview(preview) => Some(Preview {
                branch: preview.branch.as_deref().map(line),
                last_commit: preview.last_commit.as_deref().map(line),
                changes: Changes::default(),
                rules: preview.rules.map(|(name, mut text)| {
                    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
                    (line(&name), text)
                }),
            }),
            _ => None,
        })
    }

    fn changes(&self, dir: &Path, _scope: &Scope) -> Answer<Changes> {
        self.ask(Lookup::Changes { dir: text_of(dir) }, |result| match result {
            LookupResult::Changes(mut changes) => {
                changes.first.truncate(MAX_CHANGES);
                for change in &mut changes.first {
                    change.truncate(change.floor_char_boundary(MAX_LINE_BYTES));
                }
                Some(changes)
            }
            _ => None,
        })
    }

    fn search_files(&self, project: &Path) -> FileSearch {
        let disk = self.clone();
        let project = text_of(project);
        let scan = self.scans.fetch_add(1, Ordering::Relaxed);
        let began = Instant::now();
        FileSearch::in_steps(move |query| {
            let found = disk.scan_step(Lookup::Files {
                project: project.clone(),
                scan,
                query: query.to_owned(),
            });
            FileMatches {
                query: query.to_owned(),
                is_complete: found.as_ref().is_none_or(|found| found.is_complete) || began.elapsed() > SCAN_TIME,
                is_exact: found.as_ref().is_some_and(|found| found.is_exact),
                paths: found.map(|found| found.paths).unwrap_or_default(),
            }
        })
    }
}

fn line(text: &str) -> String {
    excerpt(text, MAX_LINE_BYTES)
}

/// Loses nothing, because a host's paths are made of text that the host has sent or the user has typed.
fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
