//! The search thread for an `@` mention. It reports the best matches while the scan of the folders is still running.

use std::path::PathBuf;

use super::worker::{Worker, newest};
use crate::model::FileMatches;
use crate::project::FileScan;

pub type FileSearch = Worker<String, FileMatches>;

impl FileSearch {
    /// Starts a thread that calls `step` with the newest query, until the matches are complete.
    pub fn in_steps(mut step: impl FnMut(&str) -> FileMatches + Send + 'static) -> Self {
        Self::start(move |asked, found| {
            while let Some(mut query) = asked.blocking_recv() {
                loop {
                    query = newest(asked).unwrap_or(query);
                    let matches = step(&query);
                    let is_complete = matches.is_complete;
                    if found.send(matches).is_err() || is_complete {
                        break;
                    }
                }
            }
        })
    }
}

/// Starts a search among the files of a project on this machine.
pub fn search_files(project: PathBuf) -> FileSearch {
    // Creating the scan reads the disk, so that happens on the search's thread too.
    let mut scan = None;
    FileSearch::in_steps(move |query| scan.get_or_insert_with(|| FileScan::new(project.clone())).step(query))
}
