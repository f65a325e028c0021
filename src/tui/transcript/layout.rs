//! How each kind of entry looks.

use crate::protocol::{Ending, Entry, Kind, Level, Output, Progress, Tool};
use crate::text::{count, excerpt, reveal_hidden, without_typesetting_marks};
use crate::tui::rich::{Document, Format, Section, without_escapes};
use crate::tui::theme;

/// A diff shows this many lines until details are unfolded.
const FOLDED_DIFF_LINES: usize = 24;

pub fn entry(entry: &Entry, unfolded: bool) -> Document {
    let text = &entry.text;
    let body = match &entry.kind {
        Kind::Prompt { .. } => Section::new(Format::Plain, without_typesetting_marks(text))
            .style(theme::STRONG)
            .gutter("❯ ", "  ", theme::ACCENT),
        Kind::Answer => Section::new(Format::Markdown, text).gutter("  ", "  ", theme::PLAIN),
        Kind::Thought if unfolded => thought(Format::Markdown, text.clone()),
        Kind::Thought => thought(Format::Line, without_typesetting_marks(&excerpt(text, 400)).into_owned()),
        Kind::Tool(tool) => return Document::new(call(text, tool, unfolded)),
        Kind::Decision(_) => {
            return Document::new(vec![Section::new(Format::Plain, text).style(theme::FAINT).gutter(
                "  ↳ ",
                "    ",
                theme::FAINT,
            )]);
        }
        Kind::Notice(level) => notice(*level, text),
        Kind::End(Ending::Done) => return Document::new(Vec::new()),
        Kind::End(Ending::Failed) => notice(Level::Error, text),
        Kind::End(Ending::Cancelled | Ending::Interrupted) => notice(Level::Warning, text),
    };
    Document::new(vec![Section::blank(), body])
}

fn thought(format: Format, text: String) -> Section {
    Section::new(format, text).style(theme::FAINT.italic()).gutter("∴ ", "  ", theme::FAINT)
}

fn notice(level: Level, text: &str) -> Section {
    let first = if level == Level::Info { "│ " } else { "! " };
    Section::new(Format::Plain, without_typesetting_marks(text)).gutter(first, "│ ", theme::level(level).bold())
}

fn call(title: &str, tool: &Tool, unfolded: bool) -> Vec<Section> {
    let (mark, style) = theme::progress(tool.progress);
    let headline = format!("{}{}", reveal_hidden(&excerpt(&tool.headline(title), 400)), gist(tool));
    let mut sections = vec![Section::blank(), Section::new(Format::Line, headline).gutter(mark, "  ", style)];
    let details = match unfolded {
        true => details(tool, Format::Ansi),
        // An edit that waits for approval is shown there.
        false if tool.progress != Progress::Done => Vec::new(),
        false => tool.output.iter().filter(|output| output.diff_of.is_some()).take(3).flat_map(start_of_diff).collect(),
    };
    sections.extend(details.into_iter().map(|section| section.gutter("  │ ", "  │ ", theme::FAINT)));
    sections
}

/// What came of a call, in a few words.
fn gist(tool: &Tool) -> String {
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
        (Progress::Done, Some(_), lines) => format!(" · {}", count(lines, "line")),
        _ => String::new(),
    }
}

fn start_of_diff(diff: &Output) -> Vec<Section> {
    let head: String = diff.text.lines().take(FOLDED_DIFF_LINES).map(|line| shorten(line) + "\n").collect();
    let hidden = diff.text.lines().count().saturating_sub(FOLDED_DIFF_LINES);
    let rest = Section::new(Format::Line, format!("… {} folded", count(hidden, "more line"))).style(theme::FAINT);
    [Section::new(Format::Diff, head)].into_iter().chain((hidden > 0).then_some(rest)).collect()
}

fn shorten(line: &str) -> String {
    let head = &line[..line.floor_char_boundary(400)];
    format!("{head}{}", if head.len() < line.len() { "…" } else { "" })
}

/// All of a tool call: its input, and each output. Outputs that are no diffs are shown in `format`.
pub fn details(tool: &Tool, format: Format) -> Vec<Section> {
    let mut sections = vec![Section::new(Format::Plain, &tool.input)];
    for Output { diff_of, text } in &tool.output {
        match diff_of {
            Some(path) => sections
                .extend([Section::new(Format::Plain, path).style(theme::STRONG), Section::new(Format::Diff, text)]),
            None => sections.push(Section::new(format, text)),
        }
    }
    sections
}
