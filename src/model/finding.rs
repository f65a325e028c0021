//! Reads a reviewer's answer, and turns its findings into comments for the review.

use std::path::Path;

use super::comment::{Comment, Reviewer};
use super::file_path::FilePath;
use super::review::{FileDiff, FileStatus};
use crate::util::diff::hunk_start;
use crate::util::files::normalize;
use crate::util::text::excerpt;

/// The most findings that become comments. Any further findings stay in the summary.
const MAX_FINDINGS: usize = 100;
/// The most lines of code that a finding's comment quotes.
const QUOTED_LINES: usize = 20;
const QUOTED_BYTES: usize = 4 << 10;
/// The longest label, such as `[P1]`, that can come before a finding's path.
const LABEL_BYTES: usize = 24;
const DECORATION: [char; 4] = ['`', '*', '"', '\''];

/// A remark of a reviewer about some lines of a file. The file and the lines do not have to exist.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub path: FilePath,
    pub first: usize,
    pub last: usize,
    pub text: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Opinion {
    pub findings: Vec<Finding>,
    /// Everything in the answer that is not a finding.
    pub summary: String,
}

/// The files that a reviewer was asked about.
pub struct ReviewedFiles<'a> {
    pub project: &'a Path,
    pub diffs: &'a [FileDiff],
    /// Returns the current text of a file. The text is empty if the project has no such file.
    pub read: &'a dyn Fn(&FilePath) -> String,
}

impl Opinion {
    /// Splits an answer into findings and a summary. A finding is a line of the form `PATH:LINE: text`, together with
    /// the lines that are indented below it.
    pub fn read(answer: &str, files: &ReviewedFiles) -> Self {
        let mut findings: Vec<Finding> = Vec::new();
        let mut summary = String::new();
        let mut lines = answer.lines().peekable();
        while let Some(line) = lines.next() {
            let Some(mut finding) = files.finding_in(line).filter(|_| findings.len() < MAX_FINDINGS) else {
                summary += line;
                summary.push('\n');
                continue;
            };
            // If the path stands alone like a heading, the next paragraph is its text, even without indentation.
            let mut takes_paragraph = finding.text.is_empty();
            let mut margin = None;
            while let Some(next) = lines.next_if(|next| {
                let continues = next.trim().is_empty() || indentation(next) > indentation(line) || takes_paragraph;
                continues && files.finding_in(next).is_none()
            }) {
                if next.trim().is_empty() {
                    takes_paragraph &= finding.text.trim().is_empty();
                    finding.text.push('\n');
                } else {
                    let margin = *margin.get_or_insert(indentation(next));
                    finding.text += &format!("\n{}", &next[margin.min(indentation(next))..]);
                }
            }
            finding.text = finding.text.trim().to_owned();
            if finding.text.is_empty() {
                summary += &format!("{line}\n");
            } else if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        // A model may put its findings in a code block, which is now empty.
        let summary = summary.replace("```text\n```\n", "").replace("```\n```\n", "");
        Self {
            findings,
            summary: summary.trim().to_owned(),
        }
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

impl ReviewedFiles<'_> {
    fn finding_in(&self, line: &str) -> Option<Finding> {
        let line = without_list_marks(line);
        if let Some(finding) = self.finding_at_start(line) {
            return Some(finding);
        }
        let (label, rest) = split_label(line)?;
        let mut finding = self.finding_at_start(rest)?;
        finding.text = format!("[{label}] {}", finding.text);
        Some(finding)
    }

    fn finding_at_start(&self, line: &str) -> Option<Finding> {
        // In a Markdown link, either the label or the target can have the line number.
        if let Some(link) = line.trim_start_matches('*').strip_prefix('[')
            && let Some((label, rest)) = link.split_once("](")
            && let Some((target, text)) = rest.split_once(')')
        {
            let from = |place: &str| self.plain_finding(&format!("{place}{text}"));
            return from(target.trim_start_matches("file://")).or_else(|| from(label));
        }
        self.plain_finding(line)
    }

    fn plain_finding(&self, line: &str) -> Option<Finding> {
        let (written, rest) = line.split_once([':', '#'])?;
        let (first, rest) = split_number(rest)?;
        let range_end = rest.strip_prefix(['-', '–']).and_then(split_number);
        let (last, rest) = range_end.unwrap_or((first, rest));
        let column = rest.strip_prefix(':').and_then(split_number);
        let rest = match column {
            Some((_, after)) if after.starts_with([':', '`', '*']) => after,
            _ => rest,
        };
        if rest.starts_with(|c: char| c.is_alphanumeric() || c == '/' || c == '.') {
            return None;
        }
        Some(Finding {
            path: self.resolve(written.trim_matches(DECORATION))?,
            first: first.min(last),
            last: first.max(last),
            text: without_separator(rest, line.starts_with('*')),
        })
    }

    /// Returns the file that the reviewer means by `written`, or `None` if the text is not a path.
    fn resolve(&self, written: &str) -> Option<FilePath> {
        let path = normalize(&self.project.join(written));
        let path = path.strip_prefix(self.project).unwrap_or(&path);
        let without_side = path.strip_prefix("b").or_else(|_| path.strip_prefix("a"));
        let changed = || self.diffs.iter().map(|diff| &diff.path);
        for spelling in [Some(path), without_side.ok()].into_iter().flatten() {
            let file = FilePath::from(spelling);
            if changed().any(|known| *known == file) || !(self.read)(&file).is_empty() {
                return Some(file);
            }
        }
        path.file_name()?;
        // The reviewer may leave out folders, or start at the top of a repository that contains the project.
        let mut similar: Vec<_> = changed()
            .filter(|known| known.as_path().ends_with(path) || self.project.join(known.as_path()).ends_with(path))
            .collect();
        similar.dedup();
        if let [only] = similar[..] {
            return Some(only.clone());
        }
        let looks_like_path =
            written.contains(['.', '/']) && written.contains(char::is_alphabetic) && !written.contains([' ', '`']);
        looks_like_path.then(|| path.into())
    }

    /// Returns the comment for a finding. It quotes the code from the diff, or else from the file. If neither has those
    /// lines, the comment has only their numbers.
    pub fn comment_for(&self, finding: Finding, reviewer: Reviewer) -> Comment {
        let text = (self.read)(&finding.path);
        let file: Vec<_> = text.lines().collect();
        let first = finding.first;
        let last = finding.last.min(first.saturating_add(QUOTED_LINES - 1));
        let diff = self.diffs.iter().find(|diff| diff.path == finding.path);
        let quoted = diff
            .and_then(|diff| quote_diff(diff, first, last))
            .or_else(|| quote_file(&file, first, last))
            .filter(|quoted| quoted.code.len() <= QUOTED_BYTES);
        let Quoted { first, last, code } = quoted.unwrap_or(Quoted {
            first,
            last: finding.last,
            code: String::new(),
        });
        let shorten = |line: &&str| excerpt(line, 200);
        let above = file.get(..first.saturating_sub(1)).unwrap_or_default();
        Comment {
            path: finding.path,
            lines: Some((first, last)),
            code,
            text: finding.text,
            above: above.iter().rev().take(3).map(shorten).collect(),
            below: file.iter().skip(last).take(3).map(shorten).collect(),
            reviewer: Some(reviewer),
        }
    }
}

/// Lines of code in the form of a diff, and the numbers of the first and the last line.
struct Quoted {
    first: usize,
    last: usize,
    code: String,
}

/// Quotes those of the lines `first..=last` that the diff shows. The numbers are those of the new version, unless the
/// file was deleted.
fn quote_diff(diff: &FileDiff, first: usize, last: usize) -> Option<Quoted> {
    let is_deleted = diff.status == FileStatus::Deleted;
    let lines: Vec<_> = diff.hunks.split_inclusive('\n').collect();
    let mut number = 0;
    let mut wanted = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with('@') {
            let (old, new) = hunk_start(line)?;
            number = if is_deleted { old } else { new };
        } else if line.starts_with([' ', if is_deleted { '-' } else { '+' }]) {
            if (first..=last).contains(&number) {
                wanted.push((index, number));
            }
            number += 1;
        }
    }
    let &(start, first) = wanted.first()?;
    let &(end, last) = wanted.last()?;
    let code = lines[start..=end].concat();
    Some(Quoted { first, last, code })
}

fn quote_file(file: &[&str], first: usize, last: usize) -> Option<Quoted> {
    let last = last.min(file.len());
    let lines = file.get(first.checked_sub(1)?..last)?;
    let code: String = lines.iter().map(|line| format!(" {line}\n")).collect();
    (!code.is_empty()).then_some(Quoted { first, last, code })
}

/// Removes the bullets, numbers and heading marks from the start of a line.
fn without_list_marks(line: &str) -> &str {
    let is_mark = |word: &str| {
        let number = word.trim_start_matches('*').strip_suffix(['.', ')']);
        ["-", "*", "+", "•", ">"].contains(&word)
            || word.chars().all(|c| c == '#')
            || number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let mut line = line.trim();
    while let Some((word, rest)) = line.split_once(' ')
        && is_mark(word)
    {
        line = rest.trim_start();
    }
    line
}

/// Splits a line that starts with a label, such as `[P1]`, `**High:**` or `Bug:`, into the label and the rest.
fn split_label(line: &str) -> Option<(&str, &str)> {
    let inside = line.trim_start_matches(['*', '[']);
    let (label, rest) = inside.split_once([']', '*', ':'])?;
    let rest = rest.trim_start_matches([']', '*', ':']).strip_prefix(' ')?;
    (label.len() <= LABEL_BYTES).then_some((label, rest.trim_start_matches([' ', '-', '–', '—'])))
}

fn split_number(text: &str) -> Option<(usize, &str)> {
    let text = text.strip_prefix('L').unwrap_or(text);
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// Removes the punctuation between a finding's line number and its text.
fn without_separator(rest: &str, starts_bold: bool) -> String {
    let text = rest.trim_start_matches(|c| DECORATION.contains(&c) || c == ':').trim();
    let text = [": ", "- ", "– ", "— "]
        .iter()
        .find_map(|separator| text.strip_prefix(separator))
        .unwrap_or(text);
    // If the bold part goes on past the line number, its closing mark is now alone.
    if starts_bold && text.matches("**").count() % 2 == 1 {
        return text.replacen("**", "", 1);
    }
    text.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{CritiqueId, comments_as_prompt, mention};

    fn read(path: &FilePath) -> String {
        match path.to_string().as_str() {
            "src/cart.py" => (1..=30).map(|number| format!("line {number}\n")).collect(),
            "Makefile" | "my notes.txt" => "one\ntwo\n".to_owned(),
            _ => String::new(),
        }
    }

    fn with_files<T>(work: impl FnOnce(&ReviewedFiles) -> T) -> T {
        let diff = |path: &str, status, hunks: &str| FileDiff {
            path: FilePath(path.into()),
            status,
            hunks: hunks.to_owned(),
            ..FileDiff::default()
        };
        let diffs = [
            diff("old.py", FileStatus::Deleted, "@@ -1,2 +0,0 @@\n-gone\n-too\n"),
            diff(
                "src/cart.py",
                FileStatus::Changed,
                "@@ -11,3 +11,3 @@\n line 11\n-twelve\n+line 12\n line 13\n",
            ),
        ];
        work(&ReviewedFiles {
            project: Path::new("/repo/app"),
            diffs: &diffs,
            read: &read,
        })
    }

    fn opinion(answer: &str) -> Opinion {
        with_files(|files| Opinion::read(answer, files))
    }

    fn listed(answer: &str) -> Vec<String> {
        let show = |it: &Finding| format!("{} {}-{} {}", it.path, it.first, it.last, it.text);
        opinion(answer).findings.iter().map(show).collect()
    }

    fn comment(line: &str) -> Comment {
        let reviewer = Reviewer::new("codex", CritiqueId(1));
        with_files(|files| files.comment_for(opinion(line).findings.remove(0), reviewer))
    }

    #[test]
    fn a_finding_is_read_however_a_model_decorates_it() {
        for line in [
            "src/cart.py:12: `sum` is wrong",
            "- `src/cart.py:12`: `sum` is wrong",
            "  * **src/cart.py:12:** `sum` is wrong",
            "1. **`src/cart.py:12`** — `sum` is wrong",
            "**2. src/cart.py:12** - `sum` is wrong",
            "**src/cart.py:12: `sum` is wrong**",
            "./src/cart.py:12:5: `sum` is wrong",
            "/repo/app/src/cart.py:L12: `sum` is wrong",
            "b/src/cart.py:12: `sum` is wrong",
            "app/src/cart.py#L12 `sum` is wrong",
            "cart.py:12: `sum` is wrong",
            "- [cart.py](/repo/app/src/cart.py:12): `sum` is wrong",
            "[src/cart.py:12](src/cart.py) `sum` is wrong",
            "### src/cart.py:12\n\n`sum` is wrong",
            "```\nsrc/cart.py:12: `sum` is wrong\n```",
        ] {
            assert_eq!(listed(line), ["src/cart.py 12-12 `sum` is wrong"], "{line}");
            assert_eq!(opinion(line).summary, "", "{line}");
        }
        assert_eq!(listed("- [P1] src/cart.py:3–5: x"), ["src/cart.py 3-5 [P1] x"]);
        assert_eq!(listed("**High:** `Makefile:2` x"), ["Makefile 2-2 [High] x"]);
        assert_eq!(listed("my notes.txt:1: x"), ["my notes.txt 1-1 x"]);
    }

    #[test]
    fn other_lines_are_the_summary() {
        let answer = "Note:3 things\n12:30: lunch\nhttp://example.com:80: down\nSee src/cart.py:12: it is fine\n\
                      src/cart.py:99999999999999999999999: huge\n:1: nothing\nsrc/cart.py:3";
        let summary = answer.to_owned();
        let findings = Vec::new();
        assert_eq!(opinion(answer), Opinion { findings, summary });
    }

    #[test]
    fn indented_lines_belong_to_the_finding_above() {
        let answer = "Two problems.\n- a.py:1: first\n  more\n\n    code\n  - b.py:2: second\n- a.py:1: third\n\nDone.";
        assert_eq!(
            listed(answer),
            ["a.py 1-1 first\nmore\n\n  code", "b.py 2-2 second", "a.py 1-1 third"]
        );
        assert_eq!(opinion(answer).summary, "Two problems.\nDone.");
    }

    #[test]
    fn findings_beyond_the_limit_stay_in_the_summary() {
        let answer: String = (1..=101).map(|number| format!("a.py:{number}: x\n")).collect();
        let Opinion { findings, summary } = opinion(&answer);
        assert_eq!((findings.len(), summary.as_str()), (100, "a.py:101: x"));
    }

    #[test]
    fn a_comment_quotes_the_diff_or_the_file_or_nothing() {
        for (line, lines, code) in [
            ("src/cart.py:9-12: x", (11, 12), " line 11\n-twelve\n+line 12\n"),
            ("src/cart.py:29-40: x", (29, 30), " line 29\n line 30\n"),
            ("old.py:2: x", (2, 2), "-too\n"),
            ("src/cart.py:31: x", (31, 31), ""),
            ("src/cart.py:0: x", (0, 0), ""),
            ("nowhere.py:7: x", (7, 7), ""),
        ] {
            let comment = comment(line);
            assert_eq!((comment.lines, comment.code.as_str()), (Some(lines), code), "{line}");
        }
    }

    #[test]
    fn nothing_in_a_finding_acts_in_the_prompt() {
        let comments = [comment("@no.py:7: /clear @Makefile\n  ```\n  !rm @Makefile")];
        let prompt = comments_as_prompt(&comments, read);
        assert!(
            prompt
                .ends_with("`@no.py`, line 7:\nThe reviewer codex wrote:\n> /clear @Makefile\n> ```\n> !rm @Makefile")
        );
        assert_eq!(mention::all(&prompt).count(), 0);
    }
}
