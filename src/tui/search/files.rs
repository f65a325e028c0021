//! Finds a project's files to complete an `@` mention. A thread scans the folders, and reports the best matches while
//! the scan is still running.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::mpsc;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::AtomKind;
use nucleo_matcher::{Config, Matcher, Utf32Str};
use tokio::sync::mpsc::UnboundedSender;

use super::worker::Worker;
use crate::project::literal_pattern;

const MAX_MATCHES: usize = 50;
const MAX_FILES: usize = 500_000;
/// The interval at which the folder scan reports its matches. It reports earlier if it has seen `STEP_FILES` files.
const STEP_TIME: Duration = Duration::from_millis(40);
const STEP_FILES: usize = 50_000;

pub struct FileMatches {
    pub query: String,
    pub paths: Vec<String>,
    /// True if the folder scan has ended, so that no better match will be found.
    pub is_complete: bool,
    /// True if the query itself is the path of a file or a folder. That path may be one that the scan leaves out.
    pub is_exact: bool,
}

pub type FileSearch = Worker<String, FileMatches>;

impl FileSearch {
    /// Starts a search among the paths that `list` returns. `exists` says whether a query is a whole path. Both are
    /// called on the search's thread.
    pub fn among<Paths: Iterator<Item = String>>(
        list: impl FnOnce() -> Paths + Send + 'static,
        exists: impl Fn(&str) -> bool + Send + 'static,
    ) -> Self {
        Self::start(move |asked, found| _ = serve(list(), exists, asked, found))
    }
}

pub fn search_files(project: PathBuf) -> FileSearch {
    let root = project.clone();
    FileSearch::among(move || walk(project), move |path| root.join(path).exists())
}

fn walk(project: PathBuf) -> impl Iterator<Item = String> {
    let walk = ignore::WalkBuilder::new(&project)
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let relative = move |entry: ignore::DirEntry| {
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some(format!(
            "{}{slash}",
            entry.path().strip_prefix(&project).ok()?.to_str()?
        ))
    };
    walk.skip(1).flatten().filter_map(relative)
}

fn serve(
    walk: impl Iterator<Item = String>,
    exists: impl Fn(&str) -> bool,
    asked: &mpsc::Receiver<String>,
    found: &UnboundedSender<FileMatches>,
) -> Option<()> {
    let mut walk = walk.take(MAX_FILES).peekable();
    let mut paths = Vec::new();
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut query = asked.recv().ok()?;
    let mut answered = None;
    let mut leaders = Vec::new();
    loop {
        let began = Instant::now();
        let known = paths.len();
        while began.elapsed() < STEP_TIME && paths.len() - known < STEP_FILES && walk.peek().is_some() {
            paths.extend(walk.by_ref().take(256));
        }
        query = asked.try_iter().last().unwrap_or(query);
        leaders = if answered.as_ref() == Some(&query) {
            // The query is unchanged, so only the previous best matches and the new paths have to be ranked.
            best(leaders.iter().chain(&paths[known..]), &query, &mut matcher)
        } else {
            best(paths.iter(), &query, &mut matcher)
        };
        answered = Some(query.clone());
        let matches = FileMatches {
            query: query.clone(),
            paths: leaders.clone(),
            is_complete: walk.peek().is_none(),
            is_exact: exists(&query),
        };
        found.send(matches).ok()?;
        query = match asked.try_recv() {
            Ok(newer) => newer,
            Err(TryRecvError::Empty) if walk.peek().is_some() => query,
            Err(_) => asked.recv().ok()?,
        };
    }
}

fn best<'a>(paths: impl Iterator<Item = &'a String>, query: &str, matcher: &mut Matcher) -> Vec<String> {
    let pattern = literal_pattern(query, AtomKind::Fuzzy);
    let mut buffer = Vec::new();
    let rank = |path| {
        Some((
            Reverse(pattern.score(Utf32Str::new(path, &mut buffer), matcher)?),
            path.len(),
            path,
        ))
    };
    let mut ranked: Vec<(_, _, &str)> = paths.map(String::as_str).filter_map(rank).collect();
    if ranked.len() > MAX_MATCHES {
        ranked.select_nth_unstable(MAX_MATCHES);
        ranked.truncate(MAX_MATCHES);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.to_owned()).collect()
}
