//! Finds the picker's rows on one machine. It never waits for a host, but answers with what has arrived so far.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Context;

use super::disk::{Catalog, Disk};
use super::reading::Reading;
use crate::client::remote::HostStatus;
use crate::model::Viewpoint;
use crate::project::{Folder, Query, Ranking, Scope};
use crate::util::text::unquote;

/// One machine's answer to a query.
#[derive(Default)]
pub struct Rows {
    /// The best matches, in order.
    pub rows: Vec<(Folder, Fit)>,
    /// The part of the query that was compared with the folders' names.
    pub typed: String,
    pub matches: usize,
    pub total: usize,
    pub problem: Option<String>,
    /// True if the rows may still change, because the machine has not answered yet.
    pub is_provisional: bool,
    pub scope: Arc<Scope>,
}

/// How well a row fits the query. The best fit sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The query is empty, and the row is the previous project.
    Previous,
    Exact,
    Containing,
    Fuzzy,
    /// The query is empty, or matches only the name of the row's machine.
    Listed,
}

/// What a typed name is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Matching {
    FolderNames,
    /// The query is part of the host's name, so all of the host's folders match.
    HostName,
}

pub struct Searcher {
    pub disk: Arc<dyn Disk>,
    viewpoint: Viewpoint,
    catalog: Reading<Catalog>,
    /// The catalog that is used until `catalog` has arrived.
    stand_in: Catalog,
    /// The projects in deeper folders. They are listed only if the query matches no folder name at a higher level.
    nested: Option<Reading<Ranking>>,
    /// The folder that the last path query looked into, and its children.
    inside: Option<(PathBuf, Reading<Ranking>)>,
    /// The last typed path that matched none of its parent's children, and the reason why it cannot be opened.
    checked: Option<(PathBuf, Reading<()>)>,
    /// True if the link was down or silent at some time since `catalog` was asked for.
    was_unreachable: bool,
    has_reconnected: bool,
}

impl Searcher {
    pub fn new(disk: Arc<dyn Disk>, viewpoint: Viewpoint) -> Self {
        Self {
            was_unreachable: is_unreachable(&*disk),
            catalog: Reading::start(disk.catalog(viewpoint.clone())),
            stand_in: Catalog {
                previous: viewpoint.previous.clone(),
                ..disk.last_catalog().unwrap_or_default()
            },
            disk,
            viewpoint,
            nested: None,
            inside: None,
            checked: None,
            has_reconnected: false,
        }
    }

    /// Returns true if an answer of the machine has arrived during this call.
    pub fn poll(&mut self, context: &mut Context) -> bool {
        self.catalog.poll(context)
            || self.nested.as_mut().is_some_and(|nested| nested.poll(context))
            || self.inside.as_mut().is_some_and(|(_, inside)| inside.poll(context))
            || self.checked.as_mut().is_some_and(|(_, checked)| checked.poll(context))
    }

    /// Tries to reach the machine if its link is down. This happens at most once, and not for each key.
    pub fn reconnect(&mut self) {
        if !self.has_reconnected && is_unreachable(&*self.disk) {
            self.has_reconnected = true;
            self.was_unreachable = true;
            self.disk.reconnect();
        }
    }

    /// Repeats the questions that failed, if the link has come back since.
    pub fn follow_link(&mut self) {
        let is_unreachable = is_unreachable(&*self.disk);
        if self.was_unreachable && !is_unreachable {
            if let Reading::Failed(_) = self.catalog {
                self.catalog = Reading::start(self.disk.catalog(self.viewpoint.clone()));
            }
            self.nested = None;
            self.inside = None;
            self.checked = None;
        }
        self.was_unreachable = is_unreachable;
    }

    /// Returns at most `limit` rows.
    pub fn answer(&mut self, text: &str, matching: Matching, lead: Lead, limit: usize) -> Rows {
        let mut rows = Rows {
            is_provisional: self.catalog.is_waiting(),
            ..Rows::default()
        };
        let is_fresh = matches!(self.catalog, Reading::Done(_));
        let catalog = match &mut self.catalog {
            Reading::Done(catalog) => catalog,
            Reading::Waiting(_) => &mut self.stand_in,
            Reading::Failed(error) => {
                rows.problem = Some(error.clone());
                &mut self.stand_in
            }
        };
        rows.problem = rows.problem.or_else(|| catalog.problem.clone());
        rows.scope = catalog.scope.clone();
        rows.total = catalog.ranking.total();
        match self.disk.parse(text, &catalog.scope) {
            Query::Empty => {
                let previous = catalog.previous.as_ref().filter(|_| lead == Lead::Previous).map(|it| {
                    let listed = catalog.ranking.folder_at(it.path()).cloned();
                    listed.unwrap_or_else(|| Folder::at(it.path(), None))
                });
                rows.set(&lead_with(previous.as_ref(), catalog.ranking.browse()), limit);
                if let (Some(_), Some((_, fit))) = (previous, rows.rows.first_mut()) {
                    *fit = Fit::Previous;
                }
            }
            Query::Name { typed, .. } => {
                rows.typed = typed.clone();
                let mut found = catalog.ranking.filter(&typed);
                if is_fresh && found.first().is_none_or(|best| !best.name_contains(&typed)) {
                    let ask = || Reading::start(self.disk.nested(&catalog.scope));
                    match self.nested.get_or_insert_with(ask) {
                        Reading::Done(nested) => {
                            let deeper = nested.filter(&typed).into_iter();
                            found.splice(..0, deeper.take_while(|folder| folder.name_contains(&typed)));
                        }
                        Reading::Waiting(_) => rows.is_provisional = true,
                        Reading::Failed(error) => rows.problem = Some(error.clone()),
                    }
                }
                rows.set(&found, limit);
                if matching == Matching::HostName {
                    let matched: HashSet<_> = found.into_iter().map(std::ptr::from_ref).collect();
                    let mut others = catalog.ranking.browse();
                    others.retain(|folder| !matched.contains(&std::ptr::from_ref(*folder)));
                    rows.matches += others.len();
                    let room = limit - rows.rows.len();
                    let listed = others.into_iter().take(room).map(|it| (it.clone(), Fit::Listed));
                    rows.rows.extend(listed);
                }
            }
            // An earlier catalog resolves relative paths from another folder, so a path needs the new one.
            Query::Path(path) if is_fresh => self.answer_path(text, &path, limit, &mut rows),
            Query::Path(_) => {}
        }
        rows.total = rows.total.max(rows.matches);
        rows
    }

    fn answer_path(&mut self, text: &str, path: &Path, limit: usize, rows: &mut Rows) {
        let ends_in_name = !["", ".", "..", "~"].contains(&unquote(text).rsplit('/').next().unwrap_or_default());
        let mut dir = path;
        if let (true, Some(parent), Some(name)) = (ends_in_name, path.parent(), path.file_name()) {
            dir = parent;
            rows.typed = name.to_string_lossy().into_owned();
        }
        self.inside.take_if(|(listed, _)| listed != dir);
        let ask = || (dir.to_owned(), Reading::start(self.disk.children(dir, &rows.scope)));
        rows.problem = None;
        rows.total = 0;
        let (found, mut exists) = match &mut self.inside.get_or_insert_with(ask).1 {
            Reading::Done(children) => {
                rows.total = children.total();
                if dir == path {
                    (children.browse(), true)
                } else {
                    let exists = children.folder_at(path).is_some();
                    (children.filter(&rows.typed), exists)
                }
            }
            Reading::Waiting(_) => {
                rows.is_provisional = true;
                return;
            }
            Reading::Failed(_) => (Vec::new(), false),
        };
        if found.is_empty() && !exists {
            self.checked.take_if(|(checked, _)| checked != path);
            let ask = || (path.to_owned(), Reading::start(self.disk.check(path)));
            match &self.checked.get_or_insert_with(ask).1 {
                Reading::Done(()) => exists = true,
                Reading::Waiting(_) => rows.is_provisional = true,
                Reading::Failed(error) => rows.problem = Some(error.clone()),
            }
        }
        // The typed path comes first, because it is the folder that `/project` would open for this query.
        let used = rows.scope.recent.iter().find(|recent| recent.project.path() == path);
        let named = Folder::at(path, used.map(|recent| recent.usage));
        rows.set(&lead_with(exists.then_some(&named), found), limit);
    }
}

/// Which row comes first while the query is empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    Previous,
    /// The previous project is on another machine.
    MostUsed,
}

impl Rows {
    fn set(&mut self, found: &[&Folder], limit: usize) {
        let fit = |folder: &Folder| match self.typed.as_str() {
            "" => Fit::Listed,
            typed if folder.name_equals(typed) => Fit::Exact,
            typed if folder.name_contains(typed) => Fit::Containing,
            _ => Fit::Fuzzy,
        };
        self.rows = found.iter().take(limit).map(|it| ((*it).clone(), fit(it))).collect();
        self.matches = found.len();
    }
}

fn is_unreachable(disk: &dyn Disk) -> bool {
    matches!(disk.status(), HostStatus::Silent | HostStatus::Down(_))
}

fn lead_with<'a>(first: Option<&'a Folder>, mut rows: Vec<&'a Folder>) -> Vec<&'a Folder> {
    if let Some(first) = first {
        rows.retain(|folder| !folder.is(first));
        rows.insert(0, first);
    }
    rows
}
