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

/// `new` with one hunk of its diff from `old` taken back, byte for byte. `None` if it is no hunk of theirs.
pub fn without_hunk(old: &[u8], new: &[u8], hunk: &str) -> Option<Vec<u8>> {
    let (header, body) = hunk.split_once('\n')?;
    let (old_start, new_start) = hunk_start(header)?;
    let lines = |text| <[u8]>::split_inclusive(text, |byte| *byte == b'\n');
    // An empty range is named by the line before it.
    let skipped = |start: usize, sign| {
        let is_empty = !body.lines().any(|line| line.starts_with([' ', sign]));
        start.saturating_sub(usize::from(!is_empty))
    };
    let mut old = lines(old).skip(skipped(old_start, '-'));
    let mut new = lines(new);
    let mut result = new.by_ref().take(skipped(new_start, '+')).collect::<Vec<_>>().concat();
    for line in body.lines().filter(|line| !line.starts_with('\\')) {
        let (sign, shown) = line.split_at_checked(1)?;
        let found = if sign == "-" { old.next() } else { new.next() }?;
        if String::from_utf8_lossy(found).trim_end() != shown.trim_end() {
            return None;
        }
        if sign == " " {
            old.next();
        }
        if sign != "+" {
            result.extend(found);
        }
    }
    result.extend(new.flatten());
    Some(result)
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
