//! Decides how tool calls look: alone, combined into one line, or nested under the subagent that made them.

use std::collections::HashSet;

use ratatui::text::Span;

use super::document::{Format, Section};
use super::theme;
use super::theme::Tint;
use crate::model::{Progress, ToolCall, ToolOutput, Verb};
use crate::util::ansi::plain_text;
use crate::util::diff::hunk_start;
use crate::util::text::{excerpt, pluralize, reveal_hidden};

/// The limits on how much of a tool call is shown until the user expands the details.
const DIFF_LINES: usize = 24;
const OUTPUT_LINES: usize = 5;
const SHELL_LINES: usize = 30;
const SUBAGENT_CALLS: usize = 3;
const LINE_BYTES: usize = 400;
/// The most files or patterns that the line for consecutive reads and searches lists. No screen has room for more.
const LOOKUP_OBJECTS: usize = 100;

/// A tool call's title, and the call.
pub type Titled<'a> = (&'a str, &'a ToolCall);

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Top,
    /// The call is shown under the subagent that made it.
    Nested,
}

/// Says whether thoughts and the output of tool calls are shortened, or shown in full.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Fold {
    #[default]
    Folded,
    Unfolded,
}

impl Fold {
    pub fn toggled(self) -> Self {
        match self {
            Self::Folded => Self::Unfolded,
            Self::Unfolded => Self::Folded,
        }
    }
}

/// Returns the sections for one tool call. `verdict` is the user's answer, if the call needed approval.
pub fn sections(title: &str, tool: &ToolCall, verdict: Option<&str>, fold: Fold) -> Vec<Section> {
    let mut remark = result(tool, fold);
    remark.extend(verdict.map(faint_remark));
    let mut sections = vec![headline((title, tool), remark, Depth::Top)];
    sections.extend(body(tool, fold).into_iter().map(under_headline));
    sections
}

/// Returns one line that sums up consecutive reads and searches.
pub fn lookups(calls: &[Titled]) -> Vec<Section> {
    let mut says = Vec::new();
    for verb in [Verb::Read, Verb::Search] {
        let mut seen = HashSet::new();
        let objects: Vec<_> = calls
            .iter()
            .filter(|(_, tool)| tool.verb == verb)
            .map(|call| shown_object(*call))
            .filter(|object| seen.insert(object.clone()))
            .take(LOOKUP_OBJECTS)
            .collect();
        if !objects.is_empty() {
            says.extend((!says.is_empty()).then(|| Span::styled(" · ", theme::FAINT)));
            says.extend([verb.word().into(), format!(" {}", objects.join(", ")).into()]);
        }
    }
    let is_open = calls.iter().any(|(_, tool)| tool.progress.is_open());
    let (mark, style) = theme::progress(if is_open { Progress::Running } else { Progress::Done });
    // The number of calls is shown only if there are more than three, because fewer are easy to count.
    let remark = Vec::from_iter((calls.len() > 3).then(|| faint_remark(&pluralize(calls.len(), "call"))));
    vec![Section::line(says, remark).gutter(mark, "  ", style)]
}

pub fn subagent((title, agent): Titled, calls: &[Titled], fold: Fold) -> Vec<Section> {
    let is_at_work = calls.iter().any(|(_, tool)| tool.progress.is_open());
    let (mark, style) = theme::progress(if is_at_work { Progress::Running } else { agent.progress });
    let remark = vec![faint_remark(&pluralize(calls.len(), "call"))];
    let mut sections = vec![headline((title, agent), remark, Depth::Top).gutter(mark, "  ", style)];
    if fold == Fold::Unfolded {
        sections.extend(details(agent, Format::Ansi).into_iter().map(under_headline));
    }
    for (index, call @ (_, tool)) in calls.iter().enumerate() {
        // A folded subagent shows only its newest calls, and all of its calls that change files.
        if fold == Fold::Unfolded || index + SUBAGENT_CALLS >= calls.len() || tool.verb.changes_files() {
            sections.push(headline(*call, result(tool, fold), Depth::Nested));
            let nested = |section: Section| section.gutter("      ", "      ", theme::PLAIN);
            sections.extend(body(tool, fold).into_iter().map(nested));
        }
    }
    sections
}

pub fn shell(command: &str, call: &ToolCall, fold: Fold) -> Vec<Section> {
    let band = Section::new(Format::Plain, command)
        .style(theme::STRONG)
        .gutter("! ", "  ", theme::SHELL.bold());
    let output = call.output.last().map_or("", |output| &output.text);
    let body = match output {
        "" if call.progress == Progress::Done => vec![Section::faint_line("No output.".to_owned())],
        _ if fold == Fold::Unfolded => vec![Section::new(Format::Ansi, output)],
        _ => last_lines(output, SHELL_LINES),
    };
    framed(band, body, call.progress)
}

/// Returns a critique. While it runs, only its last lines are shown. Its result is shown in full.
pub fn critique(title: &str, call: &ToolCall, fold: Fold) -> Vec<Section> {
    let band = Section::new(Format::Plain, title)
        .style(theme::STRONG)
        .gutter("◇ ", "  ", theme::ACCENT.bold());
    let output = call.output.last().map_or("", |output| &output.text);
    let has_ended = matches!(call.progress, Progress::Done | Progress::Failed);
    let body = match &call.output[..] {
        [summary, findings, notices] if has_ended => critique_result(&summary.text, &findings.text, &notices.text),
        _ if has_ended || fold == Fold::Unfolded => vec![Section::new(Format::Plain, output)],
        _ => last_lines(output, SHELL_LINES),
    };
    framed(band, body, call.progress)
}

fn critique_result(summary: &str, findings: &str, notices: &str) -> Vec<Section> {
    let parts = [
        (Format::Markdown, summary),
        (Format::Markdown, findings),
        (Format::Plain, notices),
    ];
    let mut sections = Vec::new();
    for (format, text) in parts.into_iter().filter(|(_, text)| !text.is_empty()) {
        if !sections.is_empty() {
            sections.push(Section::new(Format::Plain, " "));
        }
        sections.push(Section::new(format, text));
    }
    sections
}

/// Puts a command's heading in a band, and a bar beside its output.
fn framed(band: Section, body: Vec<Section>, progress: Progress) -> Vec<Section> {
    let bar = if progress == Progress::Failed {
        theme::BAD
    } else {
        theme::FAINT
    };
    let mut sections = vec![band.tint(Tint::Band)];
    sections.extend(body.into_iter().map(|section| section.gutter("│ ", "│ ", bar)));
    sections
}

/// Returns the call's whole input and all of its outputs. An output that is not a diff or a plan is shown in `format`.
pub fn details(tool: &ToolCall, format: Format) -> Vec<Section> {
    let mut sections = vec![Section::new(Format::Plain, &tool.input)];
    for ToolOutput { diff_of, text } in &tool.output {
        match diff_of {
            Some(path) => {
                sections.extend(file_heading(tool, path));
                sections.push(Section::diff(path, text));
            }
            None if tool.verb == Verb::Plan => sections.push(Section::new(Format::Markdown, text)),
            None => sections.push(Section::new(format.clone(), text)),
        }
    }
    sections
}

/// Returns a heading for the path, or `None` if the headline already shows it.
fn file_heading(tool: &ToolCall, path: &str) -> Option<Section> {
    let is_named = tool.files == [path] && tool.object("") == path;
    (!is_named).then(|| Section::new(Format::Plain, path).style(theme::STRONG))
}

fn under_headline(section: Section) -> Section {
    section.gutter("  │ ", "  │ ", theme::FAINT)
}

fn headline(call @ (_, tool): Titled, remark: Vec<Span<'static>>, depth: Depth) -> Section {
    // A finished call that changed no file needs no attention, so it should stand out less than the agent's answer.
    let is_routine = tool.progress == Progress::Done && !tool.verb.changes_files();
    let says = match tool.verb.word() {
        "" => vec![shown_object(call).into()],
        word => vec![
            Span::styled(word, if is_routine { theme::PLAIN } else { theme::STRONG }),
            format!(" {}", shown_object(call)).into(),
        ],
    };
    // A pending call is shown as running, because Claude and Gemini report a running call as pending.
    let (mark, style) = theme::progress(if tool.progress.is_open() {
        Progress::Running
    } else {
        tool.progress
    });
    if depth == Depth::Nested {
        let says = [vec![Span::styled(mark, style)], says].concat();
        return Section::line(says, remark).gutter("  ├ ", "  │ ", theme::FAINT);
    }
    Section::line(says, remark).gutter(mark, "  ", style)
}

fn shown_object((title, tool): Titled) -> String {
    reveal_hidden(&excerpt(&tool.object(title), LINE_BYTES))
}

fn faint_remark(text: &str) -> Span<'static> {
    Span::styled(format!(" · {text}"), theme::FAINT)
}

/// Returns a few words that sum up the call's result.
fn result(tool: &ToolCall, fold: Fold) -> Vec<Span<'static>> {
    let diffs = tool.output.iter().filter(|output| output.diff_of.is_some());
    let diff_lines = || diffs.clone().flat_map(|output| output.text.lines());
    let texts = tool.output.iter().filter(|output| output.diff_of.is_none());
    let text_lines = || texts.clone().flat_map(|output| output.text.lines());
    if tool.progress.is_open()
        || (tool.progress == Progress::Failed && (fold == Fold::Unfolded || tool.verb == Verb::Run))
    {
        return Vec::new();
    }
    let changed = |sign| diff_lines().filter(|line| line.starts_with(sign)).count();
    let brief = |line| plain_text(&excerpt(line, 200)).replace('\t', " ");
    match (tool.progress, text_lines().next(), text_lines().count()) {
        (Progress::Failed, reason, _) => Vec::from_iter(reason.map(|reason| faint_remark(&brief(reason)))),
        _ if diff_lines().next().is_some() => {
            let mut remark = totals(changed('+'), changed('-'));
            if fold == Fold::Folded && diffs.clone().any(|diff| is_whole_file(&diff.text)) {
                remark.push(faint_remark("folded"));
            }
            remark
        }
        _ if matches!(tool.verb, Verb::Agent | Verb::Plan) => Vec::new(),
        (_, Some(only), 1) if fold == Fold::Folded => vec![faint_remark(&brief(only))],
        (_, Some(_), lines) => vec![faint_remark(&pluralize(lines, "line"))],
        _ => Vec::new(),
    }
}

pub fn totals(added: usize, removed: usize) -> Vec<Span<'static>> {
    vec![
        faint_remark(""),
        Span::styled(format!("+{added}"), theme::GOOD),
        Span::styled(format!(" −{removed}"), theme::BAD),
    ]
}

fn body(tool: &ToolCall, fold: Fold) -> Vec<Section> {
    match (tool.progress, tool.verb, tool.output.last()) {
        _ if fold == Fold::Unfolded => details(tool, Format::Ansi),
        (Progress::Running | Progress::Failed, Verb::Run, Some(output)) => last_lines(&output.text, OUTPUT_LINES),
        (Progress::Done, ..) => tool
            .output
            .iter()
            .filter(|output| !is_whole_file(&output.text))
            .take(3)
            .flat_map(|output| start_of_diff(tool, output))
            .collect(),
        _ => Vec::new(),
    }
}

/// Returns true if the diff creates or empties a file. Such a diff only repeats the file's text, so it stays folded.
fn is_whole_file(diff: &str) -> bool {
    matches!(hunk_start(diff), Some((0, _) | (_, 0)))
}

fn last_lines(output: &str, count: usize) -> Vec<Section> {
    let mut lines = output.trim_end().lines();
    let mut last: Vec<_> = lines.by_ref().rev().take(count).map(last_drawing).collect();
    last.reverse();
    let mut sections = Vec::from_iter(folded(lines.count(), "earlier line"));
    sections.push(Section::new(Format::Ansi, last.concat()));
    sections
}

/// Returns the text after the line's last carriage return. A progress bar uses carriage returns to redraw its line, and
/// only the last state of the bar should be shown.
fn last_drawing(line: &str) -> String {
    shorten(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line))
}

fn start_of_diff(tool: &ToolCall, diff: &ToolOutput) -> Vec<Section> {
    let Some(path) = &diff.diff_of else { return Vec::new() };
    let mut lines = diff.text.lines();
    let head: String = lines.by_ref().take(DIFF_LINES).map(shorten).collect();
    let mut sections = Vec::from_iter(file_heading(tool, path));
    sections.push(Section::diff(path, head));
    sections.extend(folded(lines.count(), "more line"));
    sections
}

fn folded(count: usize, noun: &str) -> Option<Section> {
    (count > 0).then(|| Section::faint_line(format!("… {} folded", pluralize(count, noun))))
}

fn shorten(line: &str) -> String {
    let head = &line[..line.floor_char_boundary(LINE_BYTES)];
    format!("{head}{}\n", if head.len() < line.len() { "…" } else { "" })
}
