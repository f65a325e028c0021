//! Styled text, as a list of runs that each have one style.

use super::style::{Block, Style};
use crate::util::text::sanitize;

#[derive(Clone, Debug, Default)]
pub struct Text {
    runs: Vec<(Style, String)>,
}

impl Text {
    pub fn styled(style: Style, text: &str) -> Self {
        let mut styled = Self::default();
        styled.push(style, text);
        styled
    }

    pub(super) fn runs(&self) -> &[(Style, String)] {
        &self.runs
    }

    /// Removes the final newline of a code block.
    pub(super) fn end_code_block(&mut self) {
        if let Some((
            Style {
                block: Block::Code { .. },
                ..
            },
            code,
        )) = self.runs.last_mut()
            && code.len() > 1
            && code.ends_with('\n')
        {
            code.pop();
        }
    }

    pub fn push(&mut self, style: Style, text: &str) -> &mut Self {
        let text = sanitize(text);
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == style => run.push_str(&text),
            _ => self.runs.push((style, text.into_owned())),
        }
        self
    }

    pub fn prepend(&mut self, style: Style, text: &str) {
        self.runs.splice(..0, Self::styled(style, text).runs);
    }

    pub fn append(&mut self, other: &Self) -> &mut Self {
        self.runs.extend_from_slice(&other.runs);
        self
    }

    pub fn plain(&mut self, text: &str) -> &mut Self {
        self.push(Style::default(), text)
    }

    /// Adds newlines until the text ends with `count` of them. Does nothing if the text is empty.
    pub fn gap(&mut self, count: usize) -> &mut Self {
        self.gap_in(Block::None, count)
    }

    pub(super) fn gap_in(&mut self, block: Block, count: usize) -> &mut Self {
        let before = self.runs.iter().rev().flat_map(|(_, run)| run.chars().rev());
        let present = before.take(count).take_while(|c| *c == '\n').count();
        let block = if self.runs.last().is_some_and(|(last, _)| last.block == block) {
            block
        } else {
            Block::None
        };
        if self.runs.is_empty() {
            self
        } else {
            self.push(
                Style {
                    block,
                    ..Style::default()
                },
                &"\n".repeat(count - present),
            )
        }
    }

    /// Appends one of Friday's own messages. Paths are styled as code, which also prevents Telegram from showing them
    /// as slash commands. `known` lists paths that might not be detected otherwise, because they contain spaces.
    pub fn words(&mut self, text: &str, known: &[&str]) -> &mut Self {
        let mut done = 0;
        let mut before = '\n';
        for (at, c) in text.char_indices() {
            let rest = &text[at..];
            let opener = std::mem::replace(&mut before, c);
            if at < done || c != '/' || !matches!(opener, '\n' | ' ' | '"' | '(') {
                continue;
            }
            let until = |ends: &[char]| rest.find(ends).unwrap_or(rest.len());
            let word = rest[..until(&[' ', '\n'])].trim_end_matches(['.', ',', ')', ':']);
            let longest_known = known
                .iter()
                .filter(|path| rest.starts_with(**path))
                .map(|path| path.len())
                .max();
            let length = match (opener, longest_known) {
                ('"', _) => until(&['"', '\n']),
                (_, Some(length)) if length >= word.len() => length,
                _ if !word[1..].contains('/') => continue,
                ('\n', _) => until(&['\n']),
                _ => word.len(),
            };
            self.plain(&text[done..at]).push(Style::code(), &rest[..length]);
            done = at + length;
        }
        self.plain(&text[done..])
    }

    /// Returns the text without its styles.
    pub fn to_plain(&self) -> String {
        self.runs.iter().map(|(_, run)| run.as_str()).collect()
    }
}
