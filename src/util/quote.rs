//! Quotes data inside a prompt, such as piped input, forwarded messages and code.
//!
//! The quoting uses Markdown. Friday does not act on mentions or commands in quoted text.

/// Wraps `text` in a Markdown code block. The fence is longer than any run of backticks in the text.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Returns the text inside a code block that [`fenced`] has made.
pub fn unfenced(block: &str) -> &str {
    let after_opening = block.split_once('\n').map_or(block, |(_, rest)| rest);
    after_opening.rsplit_once('\n').map_or(after_opening, |(text, _)| text)
}

pub fn inline_code(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

pub fn block_quote(text: &str) -> String {
    text.trim_end()
        .lines()
        .map(|line| format!("> {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

/// Adds a paragraph to the end of a prompt.
///
/// If the prompt ends inside a code block, the block is closed first. Otherwise a fence in the paragraph would close
/// that block, and the data after the fence would no longer be quoted.
pub fn append(prompt: &str, paragraph: &str) -> String {
    let mut fence = Fence::default();
    for line in prompt.lines() {
        fence.covers(line);
    }
    let closing = fence.0.map(|run| format!("\n{run}")).unwrap_or_default();
    format!("{}{closing}\n\n{paragraph}", prompt.trim_end())
        .trim_start_matches('\n')
        .to_owned()
}

/// Returns the parts of a prompt that are the user's own words. Code and quoted lines are left out.
pub fn own_words(prompt: &str) -> impl Iterator<Item = &str> {
    let mut fence = Fence::default();
    let lines = prompt
        .lines()
        .filter(move |line| !fence.covers(line) && !line.trim_start().starts_with('>'));
    lines.flat_map(|line| {
        code_spans(line)
            .into_iter()
            .filter_map(|part| (!part.is_code).then_some(part.text))
    })
}

pub fn has_quoted(prompt: &str, sign: char) -> bool {
    prompt.matches(sign).count() > own_words(prompt).map(|part| part.matches(sign).count()).sum()
}

pub struct LinePart<'a> {
    pub text: &'a str,
    pub is_code: bool,
}

/// Splits a line into inline code and the text around it. The code keeps its backticks.
pub fn code_spans(line: &str) -> Vec<LinePart<'_>> {
    /// The limit on the search for closing backticks. It prevents quadratic time on a line full of unmatched backticks.
    const MAX_RUNS_INSIDE: usize = 64;
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let mut parts = Vec::new();
    let mut done = 0;
    let mut rest = &runs[..];
    while let Some((opening, later)) = rest.split_first() {
        rest = later;
        if let Some(index) = later
            .iter()
            .take(MAX_RUNS_INSIDE)
            .position(|run| run.len() == opening.len())
        {
            parts.extend([
                LinePart {
                    text: &line[done..opening.start],
                    is_code: false,
                },
                LinePart {
                    text: &line[opening.start..later[index].end],
                    is_code: true,
                },
            ]);
            done = later[index].end;
            rest = &later[index + 1..];
        }
    }
    parts.push(LinePart {
        text: &line[done..],
        is_code: false,
    });
    parts
}

/// Tracks fenced code blocks while a text is read line by line. Inside a block, it stores the opening fence.
#[derive(Default)]
pub struct Fence<'a>(Option<&'a str>);

impl<'a> Fence<'a> {
    /// Reads the next line. Returns true if that line is inside a code block, or opens or closes one.
    pub fn covers(&mut self, line: &'a str) -> bool {
        let content = line.trim();
        let sign = if content.starts_with('~') { '~' } else { '`' };
        let rest = content.trim_start_matches(sign);
        let run = &content[..content.len() - rest.len()];
        match self.0 {
            Some(opening) if rest.is_empty() && run.starts_with(opening) => self.0 = None,
            Some(_) => {}
            None if run.len() >= 3 && !rest.contains('`') => self.0 = Some(run),
            None => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_leave_its_quotes() {
        let data = "@a\n```\n@b\n~~~\n````\n@c `";
        for prompt in ["mine", "mine\n```", "mine\n~~~\ncode"] {
            for paragraph in [fenced("", data), block_quote(data), inline_code("@a ` @b")] {
                let whole = append(&append(prompt, &paragraph), "too");
                assert_eq!(own_words(&whole).collect::<String>(), "minetoo", "{whole}");
                assert!(has_quoted(&whole, '@'));
            }
        }
        assert!(!has_quoted("see @a and `b`", '@'));
    }
}
