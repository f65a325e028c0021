//! Finding a project's files for `@`. A thread walks and matches, and answers while it still walks.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, Instant};

use nucleo::pattern::AtomKind;
use nucleo::{Config, Matcher, Utf32Str};
use tokio::sync::mpsc::UnboundedSender;

use super::worker::Worker;
use crate::project::literal_pattern;

const MAX_MATCHES: usize = 50;
const MAX_FILES: usize = 500_000;
/// How long the walk goes on between two answers.
const WALK_INTERVAL: Duration = Duration::from_millis(40);

pub struct FileMatches {
    pub query: String,
    pub paths: Vec<String>,
}

pub type FileSearch = Worker<String, FileMatches>;

pub fn search_files(project: PathBuf) -> FileSearch {
    Worker::start(move |asked, found| _ = serve(&project, asked, found))
}

fn serve(project: &Path, asked: &mpsc::Receiver<String>, found: &UnboundedSender<FileMatches>) -> Option<()> {
    let walk = ignore::WalkBuilder::new(project)
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let relative = |entry: ignore::DirEntry| {
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some(format!("{}{slash}", entry.path().strip_prefix(project).ok()?.to_str()?))
    };
    let mut walk = walk.skip(1).flatten().filter_map(relative).take(MAX_FILES).peekable();
    let mut paths = Vec::new();
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut query = asked.recv().ok()?;
    loop {
        let began = Instant::now();
        while began.elapsed() < WALK_INTERVAL && walk.peek().is_some() {
            paths.extend(walk.by_ref().take(256));
        }
        query = asked.try_iter().last().unwrap_or(query);
        found
            .send(FileMatches {
                paths: best(&paths, &query, &mut matcher),
                query: query.clone(),
            })
            .ok()?;
        query = match asked.try_recv() {
            Ok(newer) => newer,
            Err(TryRecvError::Empty) if walk.peek().is_some() => query,
            Err(_) => asked.recv().ok()?,
        };
    }
}

fn best(paths: &[String], query: &str, matcher: &mut Matcher) -> Vec<String> {
    let pattern = literal_pattern(query, AtomKind::Fuzzy);
    let mut buffer = Vec::new();
    let rank = |path| {
        Some((
            Reverse(pattern.score(Utf32Str::new(path, &mut buffer), matcher)?),
            path.len(),
            path,
        ))
    };
    let mut ranked: Vec<(_, _, &str)> = paths.iter().map(String::as_str).filter_map(rank).collect();
    if ranked.len() > MAX_MATCHES {
        ranked.select_nth_unstable(MAX_MATCHES);
        ranked.truncate(MAX_MATCHES);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.to_owned()).collect()
}
