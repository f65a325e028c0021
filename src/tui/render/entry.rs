//! How each kind of entry looks.

use super::ansi::without_escapes;
use super::document::{Document, Format, Section};
use super::theme;
use crate::model::{Ending, Entry, EntryKind, Level, Progress, ToolCall, ToolOutput};
use crate::util::text::{excerpt, pluralize, reveal_hidden, without_typesetting_marks};

/// A diff shows this many lines until details are unfolded.
const FOLDED_DIFF_LINES: usize = 24;

pub fn document(entry: &Entry, unfolded: bool) -> Document {
    let text = &entry.text;
    let body = match &entry.kind {
        EntryKind::Prompt { .. } => Section::new(Format::Plain, without_typesetting_marks(text))
            .style(theme::STRONG)
            .gutter("❯ ", "  ", theme::ACCENT),
        EntryKind::Answer => Section::new(Format::Markdown, text).gutter("  ", "  ", theme::PLAIN),
        EntryKind::Thought if unfolded => thought(Format::Markdown, text.clone()),
        EntryKind::Thought => thought(
            Format::Line,
            without_typesetting_marks(&excerpt(text, 400)).into_owned(),
        ),
        EntryKind::Tool(tool) => return Document::new(call(text, tool, unfolded)),
        EntryKind::Decision(_) => {
            return Document::new(vec![Section::new(Format::Plain, text).style(theme::FAINT).gutter(
                "  ↳ ",
                "    ",
                theme::FAINT,
            )]);
        }
        EntryKind::Notice(level) => notice(*level, text),
        EntryKind::End(Ending::Done) => return Document::new(Vec::new()),
        EntryKind::End(Ending::Failed) => notice(Level::Error, text),
        EntryKind::End(Ending::Cancelled | Ending::Interrupted) => notice(Level::Warning, text),
    };
    Document::new(vec![Section::blank(), body])
}

fn thought(format: Format, text: String) -> Section {
    Section::new(format, text)
        .style(theme::FAINT.italic())
        .gutter("∴ ", "  ", theme::FAINT)
}

fn notice(level: Level, text: &str) -> Section {
    let first = if level == Level::Info { "│ " } else { "! " };
    Section::new(Format::Plain, without_typesetting_marks(text)).gutter(first, "│ ", theme::level(level).bold())
}

fn call(title: &str, tool: &ToolCall, unfolded: bool) -> Vec<Section> {
    let (mark, style) = theme::progress(tool.progress);
    let headline = format!(
        "{}{}",
        reveal_hidden(&excerpt(&tool.headline(title), 400)),
        result_summary(tool)
    );
    let mut sections = vec![
        Section::blank(),
        Section::new(Format::Line, headline).gutter(mark, "  ", style),
    ];
    let details = if unfolded {
        details(tool, Format::Ansi)
    } else if tool.progress == Progress::Done {
        tool.output
            .iter()
            .filter(|output| output.diff_of.is_some())
            .take(3)
            .flat_map(start_of_diff)
            .collect()
    } else {
        // An edit that waits for approval is shown there.
        Vec::new()
    };
    sections.extend(
        details
            .into_iter()
            .map(|section| section.gutter("  │ ", "  │ ", theme::FAINT)),
    );
    sections
}

/// What came of a call, in a few words.
fn result_summary(tool: &ToolCall) -> String {
    let lines = |is_diff| {
        tool.output
            .iter()
            .filter(move |output| output.diff_of.is_some() == is_diff)
            .flat_map(|output| output.text.lines())
    };
    let changed = |sign| lines(true).filter(|line| line.starts_with(sign)).count();
    let brief = |line| without_escapes(&excerpt(line, 200)).replace('\t', " ");
    match (tool.progress, lines(false).next(), lines(false).count()) {
        (Progress::Failed, Some(reason), _) => format!(" · {}", brief(reason)),
        _ if lines(true).next().is_some() => format!(" · +{} −{}", changed('+'), changed('-')),
        (Progress::Done, Some(only), 1) => format!(" · {}", brief(only)),
        (Progress::Done, Some(_), lines) => format!(" · {}", pluralize(lines, "line")),
        _ => String::new(),
    }
}

fn start_of_diff(diff: &ToolOutput) -> Vec<Section> {
    let head: String = diff
        .text
        .lines()
        .take(FOLDED_DIFF_LINES)
        .map(|line| shorten(line) + "\n")
        .collect();
    let hidden = diff.text.lines().count().saturating_sub(FOLDED_DIFF_LINES);
    let mut sections = vec![Section::new(Format::Diff, head)];
    if hidden > 0 {
        let folded = format!("… {} folded", pluralize(hidden, "more line"));
        sections.push(Section::new(Format::Line, folded).style(theme::FAINT));
    }
    sections
}

fn shorten(line: &str) -> String {
    let head = &line[..line.floor_char_boundary(400)];
    format!("{head}{}", if head.len() < line.len() { "…" } else { "" })
}

/// All of a tool call: its input, and each output. Outputs that are no diffs are shown in `format`.
pub fn details(tool: &ToolCall, format: Format) -> Vec<Section> {
    let mut sections = vec![Section::new(Format::Plain, &tool.input)];
    for ToolOutput { diff_of, text } in &tool.output {
        match diff_of {
            Some(path) => sections.extend([
                Section::new(Format::Plain, path).style(theme::STRONG),
                Section::new(Format::Diff, text),
            ]),
            None => sections.push(Section::new(format, text)),
        }
    }
    sections
}
