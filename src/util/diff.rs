//! Comparing texts.

use std::fmt::Write;
use std::time::Duration;

use similar::TextDiff;
use similar::udiff::UnifiedHunkHeader;

/// Past this the diff is still right, only not the shortest.
const EFFORT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

/// The hunks of a unified diff. Only a line feed ends a line.
pub fn unified(old: &str, new: &str) -> String {
    let [old, new]: [Vec<_>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    let diff = TextDiff::configure().timeout(EFFORT).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        _ = writeln!(text, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            _ = writeln!(text, "{}{}", change.tag(), change.value().trim_end_matches('\n'));
        }
    }
    text
}

/// The first old line and the first new line of the hunk that `header`, such as `@@ -3,2 +4 @@`, begins.
pub fn hunk_start(header: &str) -> Option<(usize, usize)> {
    let mut ranges = header.strip_prefix("@@ ")?.split(' ');
    let mut start = |sign| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse().ok();
    Some((start('-')?, start('+')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_become_separate_hunks() {
        let diff = unified("a\n1\n2\n3\n4\n5\n6\n7\nz", "1\n2\n3\n4\n5\n6\n7\nZ");
        assert_eq!(
            diff,
            "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-z\n+Z\n"
        );
        assert_eq!(
            diff.lines().filter_map(hunk_start).collect::<Vec<_>>(),
            [(1, 1), (6, 5)]
        );
    }
}
