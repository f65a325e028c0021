//! Finds the project that a query names.
//!
//! Every front end uses this finder. It returns one match, a list of candidates or an error, and it never guesses.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::error::FindError;
use super::nested::nested_projects;
use super::{Folder, Listing, Query, Scope, locate};
use crate::model::Project;
use crate::util::files::is_same_dir;
use crate::util::text::one_line;

#[derive(Debug)]
pub enum Found {
    Match(Project),
    Candidates(Vec<Candidate>),
}

#[derive(Debug)]
pub struct Candidate {
    /// The text to show. It is the name for a sibling of the current project, and the full path for any other folder.
    pub label: String,
    pub path: PathBuf,
}

pub fn find(scope: &Scope, text: &str) -> Result<Found, FindError> {
    let (typed, folded) = match scope.query(text) {
        Query::Empty => return Err(FindError::NoQuery),
        Query::Path(path) => return locate::at(&path).map(Found::Match),
        Query::Name { typed, folded } => (typed, folded),
    };
    let listing = Listing::read(scope);
    let nested;
    let mut results = best_matches(&listing.folders, &typed, &folded);
    if results.is_empty() {
        nested = nested_projects(scope);
        results = best_matches(&nested, &typed, &folded);
    }
    if let Some(folder) = single(&results, is_same_dir) {
        return locate::at(&folder.path()).map(Found::Match);
    }
    if results.is_empty() {
        return Err(listing
            .unreadable
            .map_or(FindError::NoMatch(typed), FindError::ParentUnreadable));
    }
    results.sort_by(|a, b| a.folded.cmp(&b.folded).then_with(|| a.path().cmp(&b.path())));
    Ok(Found::Candidates(results.into_iter().map(candidate).collect()))
}

fn best_matches<'a>(folders: &'a [Folder], typed: &str, folded: &str) -> Vec<&'a Folder> {
    let name_match = |folder: &'a Folder| NameMatch {
        folder,
        is_exact: *folder.folded == *folded,
        is_sibling: folder.is_sibling,
    };
    decide(
        folders
            .iter()
            .filter(|folder| folder.folded.contains(folded))
            .map(name_match),
        typed,
    )
}

pub fn list_candidates(candidates: &[Candidate]) -> String {
    let labels: Vec<_> = candidates.iter().map(|candidate| candidate.label.as_str()).collect();
    format!("Multiple matches:\n{}", labels.join("\n"))
}

fn candidate(folder: &Folder) -> Candidate {
    let path = folder.path();
    let label = if folder.is_sibling {
        folder.name()
    } else {
        path.to_string_lossy()
    };
    Candidate {
        label: one_line(&label),
        path,
    }
}

/// A folder whose name contains the query.
///
/// The flags that decide its rank are copied here, because reading them from each `Folder` is slow in a long list.
pub(super) struct NameMatch<'a> {
    pub folder: &'a Folder,
    pub is_exact: bool,
    pub is_sibling: bool,
}

/// Returns the matches that share the highest rank.
///
/// An exact name ranks highest. Among equal matches, a sibling of the current project ranks above other folders. If
/// there is still a tie, an exact name with the same letter case as the query wins.
pub(super) fn decide<'a>(name_matches: impl Iterator<Item = NameMatch<'a>>, typed: &str) -> Vec<&'a Folder> {
    let mut best = Default::default();
    let mut results = Vec::new();
    for NameMatch {
        folder,
        is_exact,
        is_sibling,
    } in name_matches
    {
        let tier = (is_exact, is_sibling, is_exact && folder.name().nfc().eq(typed.chars()));
        if tier > best {
            best = tier;
            results.clear();
        }
        if tier == best {
            results.push(folder);
        }
    }
    results
}

/// Returns the folder if all results are the same project. Symbolic links can give one project several names.
pub(super) fn single<'a>(results: &[&'a Folder], is_same_dir: fn(&Path, &Path) -> bool) -> Option<&'a Folder> {
    let (first, rest) = results.split_first()?;
    let is_one = rest.iter().all(|other| is_same_dir(&first.path(), &other.path()));
    is_one.then(|| results.iter().copied().min_by_key(|folder| folder.path()))?
}
