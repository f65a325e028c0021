//! Splits a reviewer's answer into findings and a summary. Models rarely keep to the form that they were asked for, so
//! several common forms are understood.

use super::reviewed_files::{Finding, ReviewedFiles};

/// The most findings that become comments. Any further findings stay in the summary.
const MAX_FINDINGS: usize = 100;
/// The longest label, such as `[P1]`, that can come before a finding's path. A bold title can be longer.
const LABEL_BYTES: usize = 24;
/// The longest heading that becomes the label of the findings below it. A longer heading stays in the summary.
const HEADING_BYTES: usize = 200;
/// Headings that say nothing about the findings below them.
const GENERAL_HEADINGS: [&str; 4] = ["findings", "issues", "problems", "comments"];
const DECORATION: [char; 4] = ['`', '*', '"', '\''];
/// The texts that can come between a path and its line number.
const BEFORE_NUMBER: [&str; 6] = [":", "#", " line ", " lines ", " (line ", " (lines "];

#[derive(Debug, Default, PartialEq)]
pub struct Opinion {
    pub findings: Vec<Finding>,
    /// Everything in the answer that is not a finding.
    pub summary: String,
}

/// The first line of a finding.
struct Opening<'a> {
    finding: Finding,
    /// The severity or the title that comes before the path.
    label: Option<&'a str>,
}

impl Opinion {
    /// A finding is a line of the form `PATH:LINE: text`, together with the indented lines and the code blocks below it.
    /// A heading directly above findings, such as `### Must fix`, becomes their label.
    pub fn read(answer: &str, files: &ReviewedFiles) -> Self {
        let mut findings: Vec<Finding> = Vec::new();
        let mut summary = String::new();
        let lines: Vec<_> = answer.lines().collect();
        let mut rest = &lines[..];
        let mut is_in_block = false;
        // A code block with other text before its first finding is a quotation, such as the output of a test.
        let mut is_in_quote = false;
        // The position in `summary` of a heading that has only had findings below it. Such a heading would stand empty.
        let mut findings_heading = None;
        while let [line, below @ ..] = rest {
            rest = below;
            let opening = (findings.len() < MAX_FINDINGS && !is_in_quote).then(|| opening_in(line, files));
            let Some(Opening { mut finding, label }) = opening.flatten() else {
                if !line.trim().is_empty()
                    && let Some(start) = findings_heading.take()
                    && is_heading(line)
                {
                    remove_heading(&mut summary, start);
                }
                is_in_quote = is_in_block && !is_fence(line) && (is_in_quote || !line.trim().is_empty());
                is_in_block ^= is_fence(line);
                summary += &format!("{line}\n");
                continue;
            };
            // If the findings are inside a code block, the next fence closes that block.
            let end = below.iter().position(|line| is_in_block && is_fence(line));
            let count = count_further_lines(line, &finding, &below[..end.unwrap_or(below.len())], files);
            rest = &below[count..];
            let text = finding.text + &without_margin(&below[..count]);
            finding.text = match label {
                Some(label) => format!("[{label}] {}", text.trim()).trim_end().to_owned(),
                None => text.trim().to_owned(),
            };
            if finding.text.is_empty() {
                summary += &format!("{line}\n");
                findings_heading = None;
                continue;
            }
            findings_heading = last_heading(&summary).filter(|_| !is_in_block);
            if let Some(label) = findings_heading.and_then(|start| heading_as_label(&summary[start..])) {
                finding.text = format!("[{label}] {}", finding.text);
            }
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        if let Some(start) = findings_heading {
            remove_heading(&mut summary, start);
        }
        // A model may put its findings in a code block, which is now empty.
        let summary = summary.replace("```text\n```\n", "").replace("```\n```\n", "");
        Self {
            findings,
            summary: summary.trim().to_owned(),
        }
    }
}

/// Returns how many of the lines `below` belong to the finding that starts in the line `first`.
fn count_further_lines(first: &str, finding: &Finding, below: &[&str], files: &ReviewedFiles) -> usize {
    let is_finding = |line: &&str| opening_in(line, files).is_some();
    // If the path is in a heading, or stands alone like one, the next paragraph is its text, even without indentation.
    let mut takes_paragraph = finding.text.is_empty() || is_heading(first);
    let mut has_text = !takes_paragraph;
    let mut count = 0;
    while let [line, after @ ..] = &below[count..] {
        if line.trim().is_empty() {
            takes_paragraph &= !has_text;
        } else if is_fence(line)
            && !after.first().is_some_and(is_finding)
            && let Some(closing) = after.iter().position(|line| is_fence(line))
        {
            count += closing + 1;
        } else if (takes_paragraph || indentation(line) > indentation(first)) && !is_finding(line) && !is_heading(line)
        {
            has_text = true;
        } else {
            break;
        }
        count += 1;
    }
    count
}

/// Returns the lines without the indentation of the first one. A line break comes before each line.
fn without_margin(lines: &[&str]) -> String {
    let first = lines.iter().find(|line| !line.trim().is_empty());
    let margin = first.map_or(0, |line| indentation(line));
    let shifted = lines.iter().map(|line| &line[margin.min(indentation(line))..]);
    shifted.map(|line| format!("\n{}", line.trim_end())).collect()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

/// Returns the position of the last line of `text`, if that line is a heading. Blank lines do not count.
fn last_heading(text: &str) -> Option<usize> {
    let text = text.trim_end();
    let start = text.rfind('\n').map_or(0, |index| index + 1);
    (is_heading(&text[start..]) && text.len() - start <= HEADING_BYTES).then_some(start)
}

fn heading_as_label(heading: &str) -> Option<&str> {
    let label = heading.trim_start_matches('#').trim().trim_matches(['*', ':']);
    (!GENERAL_HEADINGS.contains(&label.to_lowercase().as_str())).then_some(label)
}

/// Removes the heading at the end of `summary`. A general heading directly above it is removed too.
fn remove_heading(summary: &mut String, start: usize) {
    summary.truncate(start);
    if let Some(above) = last_heading(summary)
        && heading_as_label(&summary[above..]).is_none()
    {
        summary.truncate(above);
    }
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with("```")
}

fn opening_in<'a>(line: &'a str, files: &ReviewedFiles) -> Option<Opening<'a>> {
    let line = without_list_marks(line);
    if let Some(finding) = finding_at_start(line, files) {
        return Some(Opening { finding, label: None });
    }
    let (label, rest) = split_label(line)?;
    Some(Opening {
        finding: finding_at_start(rest, files)?,
        label: Some(label),
    })
}

fn finding_at_start(line: &str, files: &ReviewedFiles) -> Option<Finding> {
    // In a Markdown link, either the label or the target can have the line number.
    if let Some(link) = line.trim_start_matches('*').strip_prefix('[')
        && let Some((label, rest)) = link.split_once("](")
        && let Some((target, text)) = rest.split_once(')')
    {
        let from = |place: &str| plain_finding(&format!("{place}{text}"), files);
        return from(target.trim_start_matches("file://")).or_else(|| from(label));
    }
    plain_finding(line, files)
}

fn plain_finding(line: &str, files: &ReviewedFiles) -> Option<Finding> {
    let splits = BEFORE_NUMBER.iter().filter_map(|text| line.split_once(text));
    let (written, rest) = splits.min_by_key(|(written, _)| written.len())?;
    let (first, rest) = split_number(rest)?;
    let range_end = rest.strip_prefix(['-', '–']).and_then(split_number);
    let (last, rest) = range_end.unwrap_or((first, rest));
    let column = rest.strip_prefix(':').and_then(split_number);
    let mut rest = match column {
        Some((_, after)) if after.starts_with([':', '`', '*']) => after,
        _ => rest,
    };
    let mut also = String::new();
    while let Some((number, after)) = rest.strip_prefix(',').and_then(|it| split_number(it.trim_start())) {
        also += &format!(" (also line {number})");
        rest = after;
    }
    let rest = rest.strip_prefix('.').filter(|it| it.starts_with(' ')).unwrap_or(rest);
    if rest.starts_with(|c: char| c.is_alphanumeric() || c == '/' || c == '.') {
        return None;
    }
    let written = written.trim_end_matches(',').trim_matches(DECORATION);
    let unknown = || names_unknown_file(written, rest).then(|| files.relative(written));
    Some(Finding {
        path: files.resolve(written).or_else(unknown)?,
        first: first.min(last),
        last: first.max(last),
        text: without_separator(rest, line.starts_with('*')) + &also,
    })
}

/// Returns true if `written` is a path, although the project has no such file. `rest` is the text after the line number.
/// A sentence such as `example.com:443 is down` is not a finding.
fn names_unknown_file(written: &str, rest: &str) -> bool {
    let is_word = written.contains(char::is_alphabetic) && !written.contains([' ', '`']);
    let after_number = rest.trim_start_matches(|c| DECORATION.contains(&c) || c == ' ' || c == ')');
    let is_sentence = after_number.starts_with(char::is_alphanumeric);
    is_word && (written.contains('/') || (written.contains('.') && !is_sentence))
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
    let is_label = label.len() <= LABEL_BYTES || line.starts_with("**");
    is_label.then_some((label, rest.trim_start_matches([' ', '-', '–', '—', '('])))
}

fn split_number(text: &str) -> Option<(usize, &str)> {
    let text = text.strip_prefix('L').unwrap_or(text);
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// Removes the punctuation between a finding's line number and its text.
fn without_separator(rest: &str, starts_bold: bool) -> String {
    let text = rest
        .trim_start_matches(|c| DECORATION.contains(&c) || c == ':' || c == ')')
        .trim();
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
    use std::path::Path;

    use super::*;
    use crate::model::{Comment, CritiqueId, FileDiff, FilePath, FileStatus, Reviewer, comments_as_prompt, mention};

    fn read(path: &FilePath) -> String {
        match path.to_string().as_str() {
            "src/cart.py" => (1..=30).map(|number| format!("line {number}\n")).collect(),
            "Makefile" | "my notes.txt" | ".env" | "ignored.txt" => "one\ntwo\n".to_owned(),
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
            diff(".env", FileStatus::New, "@@ -0,0 +1,2 @@\n+one\n+two\n"),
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
            paths: &["src/cart.py", "Makefile", "my notes.txt", ".env"]
                .map(|path| FilePath(path.into()))
                .into(),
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
    fn the_summary_keeps_no_empty_heading() {
        for (answer, summary) in [
            (
                "## Findings\n\ncart.py:1: a\ncart.py:2: b\n\n## Fine\nThe rest.",
                "## Fine\nThe rest.",
            ),
            ("Weak.\n## Findings\ncart.py:1: a", "Weak."),
            (
                "## Findings\ncart.py:1: a\nAnd more.\n## Fine",
                "## Findings\nAnd more.\n## Fine",
            ),
        ] {
            assert_eq!(opinion(answer).summary, summary, "{answer}");
        }
    }

    #[test]
    fn a_heading_labels_the_findings_below_it() {
        let answer =
            "## Findings\n### Do not merge\na.py:1: x\na.py:2: y\n\n### Minor:\na.py:3: z\n## Issues\na.py:4: w";
        let expected = [
            "a.py 1-1 [Do not merge] x",
            "a.py 2-2 [Do not merge] y",
            "a.py 3-3 [Minor] z",
            "a.py 4-4 w",
        ];
        assert_eq!(listed(answer), expected);
        assert_eq!(opinion(answer).summary, "");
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
            "- cart.py (line 12): `sum` is wrong",
            "`src/cart.py`, line 12: `sum` is wrong",
            "src/cart.py:12. `sum` is wrong",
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
    fn a_finding_keeps_its_title_its_other_lines_and_its_code() {
        for (answer, text) in [
            (
                "1. **An empty cart divides by zero** (`cart.py:12`): x",
                "[An empty cart divides by zero] x",
            ),
            (
                "**Rounds twice** — `cart.py:12`\nRound once.",
                "[Rounds twice] Round once.",
            ),
            (
                "### 1. `cart.py:12` — Rounds twice\n\nRound once.",
                "Rounds twice\n\nRound once.",
            ),
            ("cart.py:12, 18: x", "x (also line 18)"),
            (
                "cart.py:12: Use:\n```py\na = 1\nb.py:3: c\n```",
                "Use:\n```py\na = 1\nb.py:3: c\n```",
            ),
        ] {
            let answer = format!("{answer}\n\nDone.");
            assert_eq!(listed(&answer), [format!("src/cart.py 12-12 {text}")]);
            assert_eq!(opinion(&answer).summary, "Done.");
        }
        let blocks = "a.py:1: x\n```\nb.py:2: y\n```\nAnd:\n```\nc.py:3: z\n```";
        assert_eq!(listed(blocks), ["a.py 1-1 x", "b.py 2-2 y", "c.py 3-3 z"]);
    }

    #[test]
    fn other_lines_are_the_summary() {
        let answer = "Note:3 things\n12:30: lunch\nhttp://example.com:80: down\nSee src/cart.py:12: it is fine\n\
                      example.com:443 is down\nsrc/cart.py:99999999999999999999999: huge\n:1: nothing\n\
                      ```sh\n$ pytest\n\nsrc/cart.py:3: AssertionError\n```\nsrc/cart.py:3";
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
            ("ignored.txt:1: x", (1, 1), ""),
            (".env:1: x", (1, 1), ""),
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
