//! Merges the rows of several machines into one list.

use std::collections::VecDeque;

use super::searcher::Fit;
use crate::project::{Folder, usage_rank};

/// Merges lists of rows, and returns each row with the index of its list. The rows of one list keep their order.
///
/// A better fit comes first. Among equal matches of a name, the list at `current` wins, because `/project` looks for a
/// name on the current project's machine. After that, the row that was used more comes first.
pub fn merge(lists: Vec<Vec<(Folder, Fit)>>, current: Option<usize>) -> Vec<(usize, Folder)> {
    let mut lists: Vec<VecDeque<_>> = lists.into_iter().map(VecDeque::from).collect();
    let rank = |(index, list): (usize, &VecDeque<(Folder, Fit)>)| {
        let (folder, fit) = list.front()?;
        let is_elsewhere = Some(index) != current;
        let usage = folder.usage.map_or(u128::MAX, usage_rank);
        Some((*fit, is_elsewhere && *fit != Fit::Listed, usage, is_elsewhere, index))
    };
    let mut merged = Vec::new();
    while let Some((.., index)) = lists.iter().enumerate().filter_map(rank).min() {
        merged.extend(lists[index].pop_front().map(|(folder, _)| (index, folder)));
    }
    merged
}
