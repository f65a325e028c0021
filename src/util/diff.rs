//! Compares two texts as bytes, and reads the hunks of a unified diff.

use std::hash::Hash;
use std::io::Write;
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

const CONTEXT_LINES: usize = 3;
const NO_NEWLINE: &[u8] = b"\n\\ No newline at end of file\n";

/// The most items from each of the two inputs that are compared in one step.
const WINDOW: usize = 100_000;

/// A range of old items, and the range of new items that replaces it. One of the two ranges can be empty.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Returns the changes that turn `old` into `new`, in order.
///
/// The time that a comparison takes grows faster than its input, so long inputs are compared in windows of `WINDOW`
/// items. Once that many items have changed, the rest of the input is reported as one change. The result is then
/// correct, but not the shortest. A time limit is not used, because a revert must find the same hunks that the user
/// saw.
pub fn compare<T: AsRef<[u8]> + Hash + Eq>(old: &[T], new: &[T]) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut rest = Change {
        old: 0..old.len(),
        new: 0..new.len(),
    };
    let mut changed_items = 0;
    while changed_items < WINDOW && !rest.old.is_empty() && !rest.new.is_empty() {
        let window = Change {
            old: rest.old.start..rest.old.end.min(rest.old.start + WINDOW),
            new: rest.new.start..rest.new.end.min(rest.new.start + WINDOW),
        };
        let mut found = compare_window(old, new, &window);
        changed_items += found.iter().map(|it| it.old.len() + it.new.len()).sum::<usize>();
        // A change at the end of a window may appear only because the input was cut there. So the next window starts at
        // that change, and compares it again.
        let is_at_window_end = |last: &mut Change| {
            window != rest
                && last.old.start > window.old.start
                && last.old.end == window.old.end
                && last.new.end == window.new.end
        };
        let unfinished = found.pop_if(is_at_window_end);
        rest.old.start = unfinished.as_ref().map_or(window.old.end, |change| change.old.start);
        rest.new.start = unfinished.as_ref().map_or(window.new.end, |change| change.new.start);
        changes.append(&mut found);
    }
    while !rest.old.is_empty() && !rest.new.is_empty() && old[rest.old.end - 1] == new[rest.new.end - 1] {
        rest.old.end -= 1;
        rest.new.end -= 1;
    }
    if !rest.old.is_empty() || !rest.new.is_empty() {
        changes.push(rest);
    }
    changes
}

fn compare_window<T: AsRef<[u8]> + Hash + Eq>(old: &[T], new: &[T], window: &Change) -> Vec<Change> {
    let mut input = InternedInput::<&[u8]>::default();
    input.reserve(window.old.len() as u32, window.new.len() as u32);
    input.update_before(old[window.old.clone()].iter().map(T::as_ref));
    input.update_after(new[window.new.clone()].iter().map(T::as_ref));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let shifted = |range: Range<u32>, start: usize| start + range.start as usize..start + range.end as usize;
    diff.hunks()
        .map(|hunk| Change {
            old: shifted(hunk.before, window.old.start),
            new: shifted(hunk.after, window.new.start),
        })
        .collect()
}

/// Splits `text` after each line feed.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// Returns the hunks of a unified diff, as git would print them.
pub fn unified(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old: Vec<_> = lines(old).collect();
    let new: Vec<_> = lines(new).collect();
    let changes = compare(&old, &new);
    let mut text = Vec::new();
    for hunk in changes.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT_LINES) {
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let above = first.old.start.min(CONTEXT_LINES);
        let below = (old.len() - last.old.end).min(CONTEXT_LINES);
        let old_range = header_range(first.old.start - above..last.old.end + below);
        let new_range = header_range(first.new.start - above..last.new.end + below);
        _ = writeln!(text, "@@ -{old_range} +{new_range} @@");
        let mut next = first.old.start - above;
        for change in hunk {
            write_lines(&mut text, b' ', &old[next..change.old.start]);
            write_lines(&mut text, b'-', &old[change.old.clone()]);
            write_lines(&mut text, b'+', &new[change.new.clone()]);
            next = change.old.end;
        }
        write_lines(&mut text, b' ', &old[next..next + below]);
    }
    text
}

/// Formats a range of lines for a hunk's header. An empty range gets the number of the line before it.
fn header_range(range: Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => range.end.to_string(),
        length => format!("{},{length}", range.start + 1),
    }
}

fn write_lines(text: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        text.push(sign);
        text.extend_from_slice(line);
        if line.last() != Some(&b'\n') {
            text.extend_from_slice(NO_NEWLINE);
        }
    }
}

/// Splits a diff into its hunks. Each starts with its header.
pub fn hunks(mut diff: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memmem::find(diff, b"\n@@").map_or(diff.len(), |at| at + 1);
        diff.split_off(..end).filter(|hunk| !hunk.is_empty())
    })
}

/// A line of a hunk.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignedLine<'a> {
    /// The line's first character: `+`, `-` or a space.
    pub sign: u8,
    /// The line as it is in the file, with its line ending if it has one.
    pub bytes: &'a [u8],
}

/// Returns the lines of one or more hunks, without their headers.
pub fn signed_lines(hunks: &[u8]) -> impl Iterator<Item = SignedLine<'_>> {
    let mut lines = lines(hunks).filter(|line| !line.starts_with(b"@")).peekable();
    std::iter::from_fn(move || {
        let (&sign, mut bytes) = lines.next()?.split_first()?;
        if lines.next_if(|next| next.starts_with(b"\\")).is_some() {
            bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        }
        Some(SignedLine { sign, bytes })
    })
}

/// Returns `file` with one hunk reverted, or `None` if the file does not have the hunk's new lines.
///
/// Git can show LF where the file has CRLF, because of `core.autocrlf` or an attribute. The restored lines then get
/// CRLF too. Every other byte of the file stays as it is.
pub fn without_hunk(file: &[u8], hunk: &[u8]) -> Option<Vec<u8>> {
    let (_, first_line) = hunk_start(&String::from_utf8_lossy(lines(hunk).next()?))?;
    let shown: Vec<_> = signed_lines(hunk).filter(|line| line.sign != b'-').collect();
    let lines_above = if shown.is_empty() {
        first_line
    } else {
        first_line.checked_sub(1)?
    };
    let (above, rest) = file.split_at(lines(file).take(lines_above).map(<[u8]>::len).sum());

    let mut found = lines(rest);
    let mut is_converted = false;
    for line in &shown {
        let found = found.next()?;
        if found != line.bytes {
            if found != with_crlf(line.bytes) {
                return None;
            }
            is_converted = true;
        }
    }

    let mut result = above.to_vec();
    let mut found = lines(rest);
    for line in signed_lines(hunk) {
        match line.sign {
            b'-' if is_converted => result.extend(with_crlf(line.bytes)),
            b'-' => result.extend(line.bytes),
            b'+' => _ = found.next(),
            _ => result.extend(found.next()?),
        }
    }
    found.for_each(|line| result.extend(line));
    Some(result)
}

fn with_crlf(line: &[u8]) -> Vec<u8> {
    match line.strip_suffix(b"\n") {
        Some(text) if !text.ends_with(b"\r") => [text, b"\r\n"].concat(),
        _ => line.to_vec(),
    }
}

/// Returns the first old and the first new line number in a hunk's header, such as `@@ -3,2 +4 @@`.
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
        let diff = unified(b"a\n1\n2\n3\n4\n5\n6\n7\nz\n", b"1\n2\n3\n4\n5\n6\n7\nz");
        let diff = String::from_utf8(diff).unwrap();
        assert_eq!(
            diff,
            "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-z\n+z\n\\ No newline at end of file\n"
        );
        assert_eq!(
            diff.lines().filter_map(hunk_start).collect::<Vec<_>>(),
            [(1, 1), (6, 5)]
        );
    }

    fn numbers(range: Range<usize>) -> Vec<String> {
        range.map(|number| format!("{number}\n")).collect()
    }

    #[test]
    fn small_edits_stay_small_in_a_file_that_is_longer_than_the_window() {
        let old = numbers(0..WINDOW + 500);
        let mut new = old.clone();
        new.remove(WINDOW + 100);
        new.insert(5, "new\n".to_owned());
        let removal = Change {
            old: WINDOW + 100..WINDOW + 101,
            new: WINDOW + 101..WINDOW + 101,
        };
        assert_eq!(compare(&old, &new), [Change { old: 5..5, new: 5..6 }, removal]);
    }

    #[test]
    fn the_search_ends_after_a_window_of_changes_and_the_diff_is_still_right() {
        let shared = numbers(0..10).concat();
        let old = format!("{}{shared}old\n{shared}", "a\n".repeat(WINDOW));
        let new = format!("{}{shared}new\n{shared}", "b\n".repeat(WINDOW));
        let diff = unified(old.as_bytes(), new.as_bytes());
        assert_eq!(hunks(&diff).count(), 1);
        assert!(without_hunk(new.as_bytes(), &diff) == Some(old.into_bytes()));
    }

    #[test]
    fn a_hunk_is_not_reverted_in_a_file_that_differs_only_in_spaces() {
        assert_eq!(without_hunk(b"b \n", &unified(b"a\n", b"b\n")), None);
    }
}
