//! The search thread of the project picker. It lists the folders of each machine once, and then always answers the
//! newest query. It answers that query again whenever a host's answer arrives.

use std::future::poll_fn;
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;

use futures::executor::block_on;
use nucleo_matcher::Matcher;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::disk::Disk;
use super::local_disk::{LocalDisk, ScopeLoader};
use super::merge::merge;
use super::searcher::{Fit, Lead, Matching, Rows, Searcher};
use super::worker::{Worker, newest};
use crate::client::remote::HostStatus;
use crate::model::{Host, LOCAL, NamedMachine, Project, Viewpoint};
use crate::project;
use crate::project::{Folder, Query, Scope};
use crate::util::files::abbreviate;
use crate::util::text::unquote;

/// The machines to search, and where the user is. A project on a host has that host in front of its path.
#[derive(Clone)]
pub struct ProjectSources {
    /// This machine's disk comes first.
    pub disks: Vec<Arc<dyn Disk>>,
    pub viewpoint: Viewpoint,
    /// This machine's active project. While a host's project is on screen, the local search starts from this project.
    pub active_here: Option<Project>,
}

impl ProjectSources {
    /// Returns the sources for a search on this machine alone.
    pub fn local(load_scope: impl ScopeLoader) -> Self {
        Self {
            disks: vec![Arc::new(LocalDisk::new(load_scope))],
            viewpoint: Viewpoint::default(),
            active_here: None,
        }
    }

    /// Splits a query into the machine that it names, and the rest.
    pub fn split<'t>(&self, query: &'t str) -> (NamedMachine<'_>, &'t str) {
        NamedMachine::split(query, self.disks.iter().filter_map(|disk| disk.host()))
    }

    /// Returns true if the current project is on the machine of `disk`.
    fn is_current(&self, disk: &dyn Disk) -> bool {
        self.viewpoint.current.as_ref().and_then(Project::host) == disk.host().map(Host::as_str)
    }

    /// Returns a text that means `hit` as a query, and after `/project`.
    pub fn path_query(&self, hit: &Hit) -> String {
        match hit.disk.host() {
            None if !self.is_current(&*hit.disk) => format!("{LOCAL}:{}", hit.short_path()),
            _ => hit.short_path(),
        }
    }

    /// Returns true if `/project` finds `hit` by its name alone.
    pub fn is_found_by_name(&self, hit: &Hit) -> bool {
        // The rows of a host may come from an earlier listing, in which other folders were the siblings.
        let is_here = hit.disk.host().is_none() && self.is_current(&*hit.disk);
        is_here && hit.folder.is_sibling && self.split(&hit.folder.name()).0 == NamedMachine::Current
    }

    fn viewpoint_on(&self, disk: &dyn Disk) -> Viewpoint {
        let here = |project: &Option<Project>| {
            let project = project.as_ref()?;
            (project.host() == disk.host().map(Host::as_str)).then(|| project.on_host())
        };
        Viewpoint {
            current: here(&self.viewpoint.current).or(here(&self.active_here)),
            previous: here(&self.viewpoint.previous),
            parent: here(&self.viewpoint.parent),
        }
    }

    fn lead_on(&self, disk: &dyn Disk) -> Lead {
        let has_previous = match &self.viewpoint.previous {
            _ if self.viewpoint.parent.is_some() => false,
            Some(previous) => previous.host() == disk.host().map(Host::as_str),
            None => self.is_current(disk),
        };
        if has_previous { Lead::Previous } else { Lead::MostUsed }
    }
}

pub struct SearchRequest {
    pub query: String,
    /// The number of rows that are wanted. Each machine adds up to this many, so that the rows which arrive late cannot
    /// push the selected row out of the list. Only this many rows of the merged list are certain to be in order.
    pub rows: usize,
}

pub struct ProjectMatches {
    pub query: String,
    pub hits: Vec<Hit>,
    pub matches: usize,
    pub total: usize,
    pub problem: Option<String>,
    /// True if Enter and Tab must not take the first row yet, because it depends on a host that has not answered.
    pub awaits_host: bool,
}

#[derive(Clone)]
pub struct Hit {
    pub disk: Arc<dyn Disk>,
    pub scope: Arc<Scope>,
    pub folder: Folder,
    /// The indices of the graphemes in the folder's name that match the query.
    pub matched: Vec<u32>,
}

impl Hit {
    pub fn is(&self, other: &Self) -> bool {
        self.folder.is(&other.folder) && self.disk.host() == other.disk.host()
    }

    pub fn project(&self) -> Result<Project, String> {
        self.disk.project_at(&self.folder.path(), &self.scope)
    }

    /// Returns the folder's full path, with its host in front.
    pub fn full_path(&self) -> String {
        self.qualify(self.folder.path().to_string_lossy().into_owned())
    }

    /// Returns the folder's path for display, such as `~/Code/api` or `devbox:~/Code/api`.
    pub fn short_path(&self) -> String {
        self.qualify(self.abbreviate(&self.folder.path()))
    }

    /// Replaces the home folder of the row's machine with `~`.
    pub fn abbreviate(&self, path: &Path) -> String {
        // The home folder of a host is not known before the host has answered.
        match self.scope.home.parent() {
            Some(_) => abbreviate(path, &self.scope.home),
            None => path.display().to_string(),
        }
    }

    fn qualify(&self, path: String) -> String {
        match self.disk.host() {
            Some(host) => host.qualify(&path),
            None => path,
        }
    }
}

pub type ProjectSearch = Worker<SearchRequest, ProjectMatches>;

pub fn search_projects(sources: ProjectSources) -> ProjectSearch {
    Worker::start(move |requests, found| _ = serve(sources, requests, found))
}

fn serve(
    sources: ProjectSources,
    requests: &mut UnboundedReceiver<SearchRequest>,
    found: &UnboundedSender<ProjectMatches>,
) -> Option<()> {
    let mut search = Search::new(sources);
    let mut request = requests.blocking_recv()?;
    loop {
        request = newest(requests).unwrap_or(request);
        found.send(search.answer(&request)).ok()?;
        let newer = block_on(poll_fn(|context| {
            let mut has_news = false;
            for searcher in &mut search.searchers {
                while searcher.poll(context) {
                    has_news = true;
                }
            }
            if has_news {
                Poll::Ready(None)
            } else {
                requests.poll_recv(context).map(Some)
            }
        }));
        if let Some(newer) = newer {
            request = newer?;
        }
    }
}

struct Search {
    sources: ProjectSources,
    /// One searcher for each disk in `sources`, in the same order.
    searchers: Vec<Searcher>,
    matcher: Matcher,
}

impl Search {
    fn new(sources: ProjectSources) -> Self {
        // The hosts are asked first, so that their answers travel while the local disk is being read.
        let start = |disk: &Arc<dyn Disk>| Searcher::new(disk.clone(), sources.viewpoint_on(&**disk));
        let mut searchers: Vec<_> = sources.disks.iter().rev().map(start).collect();
        searchers.reverse();
        Self {
            sources,
            searchers,
            matcher: Matcher::default(),
        }
    }

    fn answer(&mut self, request: &SearchRequest) -> ProjectMatches {
        let sources = &self.sources;
        let (named, text) = sources.split(&request.query);
        let is_path = || {
            matches!(
                Query::parse_without_disk(text, "".as_ref(), "".as_ref()),
                Query::Path(_)
            )
        };
        let is_limited = named != NamedMachine::Current || is_path();
        // The machine on which `/project` would look for this query.
        let meant = sources.disks.iter().position(|disk| match named {
            NamedMachine::Current => sources.is_current(&**disk),
            NamedMachine::Local => disk.host().is_none(),
            NamedMachine::Remote(host) => disk.host() == Some(host),
        });
        let mut answers = Vec::new();
        for (index, searcher) in self.searchers.iter_mut().enumerate() {
            if named != NamedMachine::Current && Some(index) == meant {
                searcher.reconnect();
            }
            searcher.follow_link();
            if is_limited && Some(index) != meant {
                answers.push(Rows::default());
                continue;
            }
            let matching = match searcher.disk.host() {
                Some(host) if !is_limited && is_part_of(text, host) => Matching::HostName,
                _ => Matching::FolderNames,
            };
            let lead = sources.lead_on(&*searcher.disk);
            answers.push(searcher.answer(text, matching, lead, request.rows));
        }
        let awaits_host = self.awaits_host(&answers, meant);
        let lists = answers.iter_mut().map(|it| std::mem::take(&mut it.rows)).collect();
        let hit = |(index, folder): (usize, Folder)| Hit {
            disk: sources.disks[index].clone(),
            scope: answers[index].scope.clone(),
            matched: project::matched_graphemes(&folder.name(), &answers[index].typed, &mut self.matcher),
            folder,
        };
        ProjectMatches {
            query: request.query.clone(),
            hits: merge(lists, meant).into_iter().map(hit).collect(),
            matches: answers.iter().map(|answer| answer.matches).sum(),
            total: answers.iter().map(|answer| answer.total).sum(),
            problem: self.problem(&answers),
            awaits_host,
        }
    }

    /// Returns true if a late answer would decide the first row. That is so if the query means the late host, or if
    /// nothing matches on the machine that the query means.
    fn awaits_host(&self, answers: &[Rows], meant: Option<usize>) -> bool {
        let has_previous = |answer: &Rows| matches!(answer.rows.first(), Some((_, Fit::Previous)));
        if answers.iter().any(has_previous) {
            return false;
        }
        match meant.map(|index| &answers[index]) {
            Some(answer) if answer.is_provisional => true,
            Some(answer) if answer.matches > 0 => false,
            // A host that is still connecting may be dead, so it does not delay the choice of another machine's row.
            _ => {
                let has_rows = answers.iter().any(|answer| answer.matches > 0);
                let may_delay = |disk: &dyn Disk| !has_rows || disk.status() == HostStatus::Connected;
                let mut machines = answers.iter().zip(&self.sources.disks);
                machines.any(|(answer, disk)| answer.is_provisional && may_delay(&**disk))
            }
        }
    }

    /// Returns the problems of the machines that are connected. The picker describes the other machines itself.
    fn problem(&self, answers: &[Rows]) -> Option<String> {
        let mut lines = Vec::new();
        for (answer, disk) in answers.iter().zip(&self.sources.disks) {
            match (&answer.problem, disk.host()) {
                (Some(problem), None) => lines.push(problem.clone()),
                (Some(problem), Some(host)) if disk.status() == HostStatus::Connected => {
                    lines.push(format!("{host}: {problem}"));
                }
                _ => {}
            }
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

fn is_part_of(text: &str, host: &Host) -> bool {
    let name = host.as_str().to_ascii_lowercase();
    name.contains(&unquote(text).to_ascii_lowercase())
}
