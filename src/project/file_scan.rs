//! Finds a project's files to complete an `@` mention. The scan runs in short steps, so that the best matches can be
//! shown while it is still running.

use std::cmp::Reverse;
use std::iter::Peekable;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::AtomKind;
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::literal_pattern;
use crate::model::{FileMatches, MAX_FILE_MATCHES};

const MAX_FILES: usize = 500_000;
/// The length of one step. A step ends earlier if it has seen `STEP_FILES` files.
const STEP_TIME: Duration = Duration::from_millis(40);
const STEP_FILES: usize = 50_000;

pub struct FileScan {
    project: PathBuf,
    walk: Peekable<Box<dyn Iterator<Item = String> + Send>>,
    paths: Vec<String>,
    matcher: Matcher,
    /// The query of the last step, and its best matches.
    last: Option<(String, Vec<String>)>,
}

impl FileScan {
    pub fn new(project: PathBuf) -> Self {
        Self::among(project.clone(), walk(project))
    }

    /// Creates a scan that finds `paths`, which are relative to `project`.
    pub fn among(project: PathBuf, paths: impl Iterator<Item = String> + Send + 'static) -> Self {
        let walk: Box<dyn Iterator<Item = String> + Send> = Box::new(paths.take(MAX_FILES));
        Self {
            project,
            walk: walk.peekable(),
            paths: Vec::new(),
            matcher: Matcher::new(Config::DEFAULT.match_paths()),
            last: None,
        }
    }

    /// Scans some more files, and returns the best matches among all files that were found so far.
    pub fn step(&mut self, query: &str) -> FileMatches {
        let began = Instant::now();
        let known = self.paths.len();
        while began.elapsed() < STEP_TIME && self.paths.len() - known < STEP_FILES && self.walk.peek().is_some() {
            self.paths.extend(self.walk.by_ref().take(256));
        }
        let paths = match &self.last {
            // The query is unchanged, so only the previous best matches and the new paths have to be ranked.
            Some((answered, leaders)) if answered == query => {
                best(leaders.iter().chain(&self.paths[known..]), query, &mut self.matcher)
            }
            _ => best(self.paths.iter(), query, &mut self.matcher),
        };
        self.last = Some((query.to_owned(), paths.clone()));
        FileMatches {
            query: query.to_owned(),
            paths,
            is_complete: self.walk.peek().is_none(),
            is_exact: self.project.join(query).exists(),
        }
    }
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
    if ranked.len() > MAX_FILE_MATCHES {
        ranked.select_nth_unstable(MAX_FILE_MATCHES);
        ranked.truncate(MAX_FILE_MATCHES);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.to_owned()).collect()
}
