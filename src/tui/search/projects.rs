//! The search thread of the project picker. It lists the folders once, and then always answers the newest query.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use nucleo_matcher::Matcher;
use tokio::sync::mpsc::UnboundedSender;

use super::worker::Worker;
use crate::model::{Grant, Project};
use crate::project;
use crate::project::{FindError, Folder, Listing, Query, Ranking, Scope};
use crate::util::text::unquote;

/// A function that returns where to look for projects, and which project comes first while the query is empty. It runs
/// on the search's thread, so it may be slow.
pub trait ScopeLoader: FnOnce() -> Result<(Scope, Option<Project>)> + Send + 'static {}
impl<F: FnOnce() -> Result<(Scope, Option<Project>)> + Send + 'static> ScopeLoader for F {}

pub struct SearchRequest {
    pub query: String,
    pub rows: usize,
}

#[derive(Default)]
pub struct ProjectMatches {
    pub query: String,
    pub hits: Vec<Hit>,
    pub matches: usize,
    pub total: usize,
    pub problem: Option<String>,
    pub grants: Arc<[Grant]>,
}

pub struct Hit {
    pub folder: Folder,
    /// The indices of the graphemes in the folder's name that match the query.
    pub matched: Vec<u32>,
}

pub type ProjectSearch = Worker<SearchRequest, ProjectMatches>;

pub fn search_projects(load_scope: impl ScopeLoader) -> ProjectSearch {
    Worker::start(move |requests, found| serve(load_scope, requests, found))
}

fn serve(
    load_scope: impl ScopeLoader,
    requests: &mpsc::Receiver<SearchRequest>,
    found: &UnboundedSender<ProjectMatches>,
) {
    let mut searcher = load_scope().map(|(scope, first)| Searcher::new(scope, first));
    while let Ok(request) = requests.recv() {
        let request = requests.try_iter().last().unwrap_or(request);
        let results = match &mut searcher {
            Ok(searcher) => searcher.answer(&request),
            Err(error) => ProjectMatches {
                problem: Some(format!("{error:#}")),
                ..ProjectMatches::default()
            },
        };
        _ = found.send(ProjectMatches {
            query: request.query,
            ..results
        });
    }
}

struct Searcher {
    scope: Scope,
    first: Option<Folder>,
    ranking: Ranking,
    /// The projects in deeper folders. They are listed only if the query matches no folder name at a higher level.
    nested: Option<Ranking>,
    unreadable: Option<String>,
    /// The folder that the last path query looked into, and its children.
    inside: Option<(PathBuf, Ranking)>,
    matcher: Matcher,
}

impl Searcher {
    fn new(scope: Scope, first: Option<Project>) -> Self {
        let Listing { folders, unreadable } = Listing::read(&scope);
        let first = first.filter(|project| project.path().is_dir()).map(|project| {
            let listed = folders
                .iter()
                .find(|folder| folder.name() == project.name() && folder.path() == project.path());
            listed.cloned().unwrap_or_else(|| Folder::at(project.path(), None))
        });
        let unreadable = unreadable.map(|parent| FindError::ParentUnreadable(parent).to_string());
        Self {
            scope,
            first,
            ranking: Ranking::new(folders),
            nested: None,
            unreadable,
            inside: None,
            matcher: Matcher::default(),
        }
    }

    fn answer(&mut self, request: &SearchRequest) -> ProjectMatches {
        let total;
        let named;
        let mut problem = self.unreadable.clone();
        let (rows, typed) = match self.scope.query(&request.query) {
            Query::Empty => {
                total = self.ranking.total();
                (lead_with(self.first.as_ref(), self.ranking.browse()), String::new())
            }
            Query::Name { typed, .. } => {
                total = self.ranking.total();
                let mut rows = self.ranking.filter(&typed);
                if rows.first().is_none_or(|best| !best.name_contains(&typed)) {
                    let nested = self
                        .nested
                        .get_or_insert_with(|| Ranking::new(project::nested_projects(&self.scope)));
                    let deeper = nested
                        .filter(&typed)
                        .into_iter()
                        .take_while(|folder| folder.name_contains(&typed));
                    rows.splice(..0, deeper);
                }
                (rows, typed)
            }
            Query::Path(path) => {
                let spelled = unquote(&request.query);
                let is_whole = ["", ".", "..", "~"].contains(&spelled.rsplit('/').next().unwrap_or_default());
                let (dir, typed) = match (path.parent(), path.file_name()) {
                    (Some(parent), Some(name)) if !is_whole => (parent, name.to_string_lossy().into_owned()),
                    _ => (path.as_path(), String::new()),
                };
                self.inside.take_if(|(listed, _)| listed != dir);
                let (_, children) = self
                    .inside
                    .get_or_insert_with(|| (dir.to_owned(), Ranking::new(Listing::children(dir, &self.scope))));
                total = children.total();
                let rows = if is_whole {
                    children.browse()
                } else {
                    children.filter(&typed)
                };
                // The typed path comes first, because it is the folder that `/project` would open for this query.
                let found = project::at(&path);
                named = Folder::at(
                    &path,
                    self.scope
                        .recent
                        .iter()
                        .find(|recent| recent.project.path() == path)
                        .map(|recent| recent.usage),
                );
                problem = match &found {
                    Err(error) if rows.is_empty() => Some(error.to_string()),
                    _ => None,
                };
                (lead_with(found.is_ok().then_some(&named), rows), typed)
            }
        };
        let hit = |folder: &&Folder| Hit {
            matched: project::matched_graphemes(&folder.name(), &typed, &mut self.matcher),
            folder: (*folder).clone(),
        };
        let hits = rows.iter().take(request.rows).map(hit).collect();
        ProjectMatches {
            query: String::new(),
            hits,
            matches: rows.len(),
            total: total.max(rows.len()),
            problem,
            grants: self.scope.grants.as_slice().into(),
        }
    }
}

fn lead_with<'a>(first: Option<&'a Folder>, mut rows: Vec<&'a Folder>) -> Vec<&'a Folder> {
    if let Some(first) = first {
        rows.retain(|folder| !folder.is(first));
        rows.insert(0, first);
    }
    rows
}
