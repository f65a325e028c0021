//! The comments in the review, and the prompt that sends those comments to the agent.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::file_path::FilePath;
use super::ids::CritiqueId;
use crate::util::diff_display::without_spacing;
use crate::util::quote;
use crate::util::text::excerpt;

/// The most lines, from each end of the commented code, that are used to find that code in the file again.
const SEARCHED_LINES: usize = 20;

/// A comment that the user wrote in the review, or a reviewer's finding. This type is stored, so every new field must
/// have a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: FilePath,
    /// The first and last line number of the code when the comment was written. `None` for a comment on the whole file.
    pub lines: Option<(usize, usize)>,
    /// The lines of the diff that the comment is about, each with its leading `+`, `-` or space.
    pub code: String,
    pub text: String,
    /// A few lines of the file above the commented code, nearest first. If the same code appears several times in the
    /// file, these lines help to find the right place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub above: Vec<String>,
    /// A few lines of the file below the code, nearest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub below: Vec<String>,
    /// The author of a finding. `None` for the user's own comment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Reviewer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reviewer {
    pub agent: String,
    pub critique: CritiqueId,
    /// The reviewer's own text, if the user has edited the finding.
    pub original: Option<String>,
}

impl Reviewer {
    pub fn new(agent: &str, critique: CritiqueId) -> Self {
        Self {
            agent: agent.to_owned(),
            critique,
            original: None,
        }
    }
}

/// The stored comments that a request means. A critique can end while the user looks at older comments, and the request
/// must then leave the new findings alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommentSelection {
    /// The user's own comments, and the findings of this critique and of earlier ones.
    UpTo(Option<CritiqueId>),
    FindingsOf(CritiqueId),
}

impl CommentSelection {
    /// Returns the selection that includes these comments, but no findings of a later critique.
    pub fn of(comments: &[Comment]) -> Self {
        let critiques = comments.iter().filter_map(Comment::critique);
        Self::UpTo(critiques.max_by_key(|critique| critique.0))
    }

    pub fn includes(self, comment: &Comment) -> bool {
        match (self, comment.critique()) {
            (Self::FindingsOf(wanted), critique) => critique == Some(wanted),
            (Self::UpTo(_), None) => true,
            (Self::UpTo(newest), Some(critique)) => newest.is_some_and(|newest| critique.0 <= newest.0),
        }
    }
}

/// Removes an agent's findings, except for those that the user has edited.
pub fn drop_findings_of(comments: &mut Vec<Comment>, agent: &str) {
    comments.retain(|comment| !comment.is_unedited_finding() || comment.author() != Some(agent));
}

/// Adds findings to the comments. A finding replaces an equal one, unless the user has edited that one.
pub fn add_findings(comments: &mut Vec<Comment>, findings: Vec<Comment>) {
    for finding in findings {
        let is_equal = |old: &Comment| {
            old.path == finding.path && old.lines == finding.lines && old.reviewers_text() == finding.reviewers_text()
        };
        comments.retain(|old| !(is_equal(old) && old.is_unedited_finding()));
        if !comments.iter().any(is_equal) {
            comments.push(finding);
        }
    }
}

impl Comment {
    pub fn summary(&self) -> String {
        let text = excerpt(&self.text, 200);
        match self.author() {
            Some(agent) => format!("{} ({agent}): {text}", self.path),
            None => format!("{}: {text}", self.path),
        }
    }

    /// Returns the path with the line numbers, such as `cart.py:3-5`.
    pub fn location(&self) -> String {
        match self.lines {
            Some((first, last)) if first == last => format!("{}:{first}", self.path),
            Some((first, last)) => format!("{}:{first}-{last}", self.path),
            None => self.path.to_string(),
        }
    }

    /// Returns the name of the agent that wrote this comment, or `None` if the user wrote it.
    pub fn author(&self) -> Option<&str> {
        Some(&self.reviewer.as_ref()?.agent)
    }

    /// Replaces the text with one that the user has typed.
    pub fn edit(&mut self, text: String) {
        let before = std::mem::replace(&mut self.text, text);
        if let Some(reviewer) = &mut self.reviewer
            && before != self.text
        {
            reviewer.original.get_or_insert(before);
        }
    }

    fn critique(&self) -> Option<CritiqueId> {
        Some(self.reviewer.as_ref()?.critique)
    }

    pub fn is_unedited_finding(&self) -> bool {
        self.reviewer
            .as_ref()
            .is_some_and(|reviewer| reviewer.original.is_none())
    }

    fn reviewers_text(&self) -> Option<&str> {
        Some(self.reviewer.as_ref()?.original.as_ref().unwrap_or(&self.text))
    }

    /// Returns the text for the prompt. A finding is quoted, so that no mention or command in it has an effect.
    fn text_for_prompt(&self) -> String {
        match self.author() {
            Some(agent) => format!("The reviewer {agent} wrote:\n{}", quote::block_quote(&self.text)),
            None => self.text.clone(),
        }
    }

    /// Describes where the commented code is now. `file` holds the file's current lines, after [`without_spacing`].
    fn place(&self, file: &[String]) -> String {
        let path = quote::inline_code(&self.path.to_string());
        let Some(lines) = self.lines else { return path };
        if self.code.is_empty() {
            return format!("{path}, {}", describe_lines(lines));
        }
        let runs = self.runs();
        if runs.is_empty() {
            return format!("{path}, {} of the old version", describe_lines(lines));
        }
        match self.find(&runs, file, lines) {
            Some(lines) => format!("{path}, {}", describe_lines(lines)),
            None => format!(
                "{path}, formerly {} (this code is no longer in the file)",
                describe_lines(lines)
            ),
        }
    }

    /// Returns the commented lines without the removed ones, grouped by the hunk that they belong to.
    fn runs(&self) -> Vec<Vec<String>> {
        let in_file = |line: &str| line.strip_prefix([' ', '+']).map(without_spacing);
        let hunks = self.code.split("\n@");
        let runs = hunks.map(|hunk| hunk.lines().filter_map(in_file).collect::<Vec<_>>());
        runs.filter(|run| !run.is_empty()).collect()
    }

    /// Finds the commented code in `file`, and returns its current first and last line number.
    fn find(&self, runs: &[Vec<String>], file: &[String], (first, last): (usize, usize)) -> Option<(usize, usize)> {
        let above: Vec<_> = self.above.iter().map(|line| without_spacing(line)).collect();
        let below: Vec<_> = self.below.iter().map(|line| without_spacing(line)).collect();
        // If the code appears several times, prefer the place where most of the surrounding lines still match. If
        // several places match equally well, prefer the place that is nearest to the expected line.
        let search = |code: &[String], from: usize, expected: usize| {
            let starts = (from..file.len()).filter(|start| file[*start..].starts_with(code));
            starts.min_by_key(|&start| {
                let same_above = file[..start].iter().rev().zip(&above).filter(|(a, b)| a == b);
                let same_below = file[start + code.len()..].iter().zip(&below).filter(|(a, b)| a == b);
                let familiar = same_above.count() + same_below.count();
                (Reverse(familiar), start.abs_diff(expected))
            })
        };
        let head = runs.first()?.chunks(SEARCHED_LINES).next()?;
        let start = search(head, 0, first.saturating_sub(1))?;
        if runs.len() == 1 && file[start..].starts_with(&runs[0]) {
            return Some((start + 1, start + runs[0].len()));
        }
        let tail = runs.last()?.rchunks(SEARCHED_LINES).next()?;
        let expected_end = start.saturating_add(last.saturating_sub(first)).saturating_add(1);
        let tail_start = search(tail, start, expected_end.saturating_sub(tail.len()))?;
        Some((start + 1, tail_start + tail.len()))
    }
}

fn describe_lines((first, last): (usize, usize)) -> String {
    if first == last {
        format!("line {first}")
    } else {
        format!("lines {first}-{last}")
    }
}

/// Writes the prompt that sends `comments` to the agent.
///
/// `read` returns the current text of a file, so that each comment gets the line numbers that its code has now. Paths
/// and code are quoted, so an `@` or a command in them has no effect.
pub fn comments_as_prompt(comments: &[Comment], read: impl Fn(&FilePath) -> String) -> String {
    let mut prompt = "Address these comments on your changes.".to_owned();
    for same_file in comments.chunk_by(|one, next| one.path == next.path) {
        let file: Vec<_> = read(&same_file[0].path).lines().map(without_spacing).collect();
        for comment in same_file {
            let mut text = format!("{}:\n", comment.place(&file));
            if !comment.code.is_empty() {
                text += &quote::fenced("diff", &comment.code);
                text.push('\n');
            }
            prompt = quote::append(&prompt, &(text + &comment.text_for_prompt()));
        }
    }
    prompt
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(code: &str, lines: (usize, usize), above: &[&str], file: &str) -> String {
        let comment = Comment {
            path: FilePath("f".into()),
            lines: Some(lines),
            code: code.to_owned(),
            above: above.iter().map(|line| line.to_string()).collect(),
            ..Comment::default()
        };
        let prompt = comments_as_prompt(&[comment], |_| file.to_owned());
        prompt.lines().nth(2).unwrap().to_owned()
    }

    fn finding(agent: &str, critique: i64, text: &str) -> Comment {
        Comment {
            text: text.to_owned(),
            reviewer: Some(Reviewer::new(agent, CritiqueId(critique))),
            ..Comment::default()
        }
    }

    #[test]
    fn a_second_critique_repeats_nothing_and_keeps_what_the_user_wrote() {
        let own = Comment {
            text: "same".to_owned(),
            ..Comment::default()
        };
        let mut edited = finding("codex", 1, "vague");
        edited.edit("precise".to_owned());
        let kept = [own, edited, finding("gemini", 2, "other")];
        let mut comments = kept.to_vec();
        comments.extend([finding("codex", 1, "fixed"), finding("gemini", 2, "same")]);
        let shown = CommentSelection::of(&comments);

        drop_findings_of(&mut comments, "codex");
        add_findings(
            &mut comments,
            vec![finding("codex", 3, "vague"), finding("codex", 3, "same")],
        );
        assert_eq!(comments, [&kept[..], &[finding("codex", 3, "same")]].concat());
        comments.retain(|comment| shown.includes(comment));
        assert_eq!(comments, kept);
    }

    #[test]
    fn a_comment_follows_its_code() {
        assert_eq!(place("+}\n", (2, 2), &["b"], "a\n}\nb\n}\n"), "`f`, line 4:");
        assert_eq!(
            place("-x\n+→a^M\n b\n", (1, 2), &[], "new\n\ta\r\nb\n"),
            "`f`, lines 2-3:"
        );
        let two_hunks = "+a\n@@ -9 +9 @@\n+z\n";
        assert_eq!(place(two_hunks, (1, 9), &[], "z\na\nb\nz\n"), "`f`, lines 2-4:");
    }

    #[test]
    fn the_prompt_says_when_the_code_is_not_in_the_file() {
        assert_eq!(place("-a\n", (2, 2), &[], "a\n"), "`f`, line 2 of the old version:");
        assert_eq!(
            place("+a\n", (1, 1), &[], "b\n"),
            "`f`, formerly line 1 (this code is no longer in the file):"
        );
    }
}
