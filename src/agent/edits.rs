//! Turns an agent's edit into a diff. Agents often send only the changed text, so the lines around it are read from the
//! file.

use std::fs;
use std::path::Path;

use crate::util::diff;
use crate::util::diff_display::display;

const FILE_LIMIT: u64 = 4 << 20;

pub struct Edit<'a> {
    pub path: &'a Path,
    pub old: &'a str,
    pub new: &'a str,
    /// True if the edit replaces every occurrence of `old`.
    pub replaces_all: bool,
}

impl Edit<'_> {
    /// Returns the edit as a unified diff. If the edit cannot be located in the file, the hunks have no line numbers.
    pub fn diff(&self) -> String {
        let is_small = self
            .path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT);
        let file = is_small.then(|| fs::read_to_string(self.path).ok()).flatten();
        match self.versions(file.as_deref().unwrap_or_default()) {
            Some((before, after)) => unified(&before, &after),
            None => without_numbers(&unified(self.old, self.new)),
        }
    }

    /// Returns the whole file before and after the edit, or `None` if the edit cannot be located. `file` is the file's
    /// current text. The agent may already have applied the edit to that text.
    fn versions(&self, file: &str) -> Option<(String, String)> {
        let Self { old, new, .. } = *self;
        if old.is_empty() {
            let before = if file == new { "" } else { file };
            return Some((before.to_owned(), new.to_owned()));
        }
        let has_once = |text: &str| !text.is_empty() && file.matches(text).count() == 1;
        // Decide whether the file already includes the edit. The old text is normally gone after the edit. But if the
        // new text contains the old text, the old text remains, so finding the new text once is enough.
        let is_made = has_once(new) && (new.contains(old) || !file.contains(old));
        if is_made {
            Some((file.replace(new, old), file.to_owned()))
        } else if has_once(old) || (self.replaces_all && file.contains(old)) {
            Some((file.to_owned(), file.replace(old, new)))
        } else {
            None
        }
    }
}

/// Compares two texts, and omits git's note about a missing final newline. An edit's text usually ends in the middle of
/// a line, so that note would be misleading.
fn unified(old: &str, new: &str) -> String {
    let text = display(&diff::unified(old.as_bytes(), new.as_bytes())).text;
    text.split_inclusive('\n')
        .filter(|line| !line.starts_with('\\'))
        .collect()
}

fn without_numbers(diff: &str) -> String {
    let lines = diff.split_inclusive('\n').skip(1);
    lines
        .map(|line| if line.starts_with("@@") { "@@\n" } else { line })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_gets_its_lines_and_numbers_before_the_edit_is_made_and_after() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let diff = |text: &str, old, new, replaces_all| {
            fs::write(&file, text).unwrap();
            Edit {
                path: file.path(),
                old,
                new,
                replaces_all,
            }
            .diff()
        };
        let expected = "@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-let foo;\n+let foo_bar;\n";
        assert_eq!(diff("1\n2\n3\n4\nlet foo;\n", "foo", "foo_bar", false), expected);
        assert_eq!(diff("1\n2\n3\n4\nlet foo_bar;\n", "foo", "foo_bar", false), expected);
        assert_eq!(diff("a\na\n", "a", "b", true), "@@ -1,2 +1,2 @@\n-a\n-a\n+b\n+b\n");
        assert_eq!(diff("a\na\n", "a\n", "b\n", false), "-a\n+b\n");
        assert_eq!(diff("precious\n", "", "new\n", false), "@@ -1 +1 @@\n-precious\n+new\n");
    }
}
