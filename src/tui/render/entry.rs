//! Decides how each kind of transcript entry looks.

use ratatui::text::Span;

use super::call::Fold;
use super::document::{Format, Section};
use super::theme::Tint;
use super::{call, theme};
use crate::model::{Ending, Entry, EntryKind, Level, PromptSource, Verb};
use crate::util::text::{excerpt, without_typesetting_marks};

/// The first line of the welcome. A notice that starts with this line shows it as a heading.
pub const NAME_AND_VERSION: &str = concat!("Friday ", env!("CARGO_PKG_VERSION"));

/// The settings that change how an entry looks.
#[derive(Clone, Copy, Default, Hash)]
pub struct Look {
    pub fold: Fold,
    /// True if the entry belongs to the first turn, in which the agent reads the project's instructions file.
    pub is_dimmed: bool,
}

/// Returns the sections of one entry, without the gap that separates the entry from the one above.
pub fn sections(Entry { kind, text, .. }: &Entry, look: Look) -> Vec<Section> {
    let plain = || Section::new(Format::Plain, without_typesetting_marks(text));
    let band = |sign| {
        plain()
            .style(theme::STRONG)
            .gutter(sign, "  ", theme::ACCENT.bold())
            .tint(Tint::Band)
    };
    let body = match kind {
        EntryKind::Prompt {
            cause: PromptSource::Priming,
            ..
        } => plain().style(theme::FAINT).gutter("· ", "  ", theme::FAINT),
        EntryKind::Prompt {
            cause: PromptSource::Automatic(..),
            ..
        } => band("◷ "),
        EntryKind::Prompt { .. } => band("❯ "),
        EntryKind::Steer { .. } => band("↳ "),
        EntryKind::Answer => answer(text, look),
        EntryKind::Thought => thought(text, look).gutter("∴ ", "  ", theme::FAINT),
        EntryKind::Tool(tool) => return call::sections(text, tool, None, look.fold),
        EntryKind::Shell(it) if it.verb == Verb::Critique => return call::critique(text, it, look.fold),
        EntryKind::Shell(command) => return call::shell(text, command, look.fold),
        EntryKind::Decision(_) => plain().style(theme::FAINT).gutter("  ↳ ", "    ", theme::FAINT),
        EntryKind::Notice(Level::Info) if let Some((NAME_AND_VERSION, welcome)) = text.split_once('\n') => {
            return vec![
                Section::new(Format::Plain, NAME_AND_VERSION).style(theme::HEADING),
                notice(Level::Info, Section::new(Format::Plain, welcome)),
            ];
        }
        EntryKind::Notice(level) | EntryKind::Background(level) => notice(*level, plain()),
        EntryKind::Loop(_, event) => notice(event.level(), plain()),
        EntryKind::Undo => notice(Level::Info, plain()),
        EntryKind::Changes(_) => {
            Section::new(Format::Plain, text)
                .style(theme::FAINT)
                .gutter("± ", "  ", theme::ACCENT)
        }
        EntryKind::End(Ending::Done) if text.is_empty() => return Vec::new(),
        EntryKind::End(Ending::Done) => {
            return vec![Section::faint_line(format!("Took {text}")).gutter("  ", "  ", theme::FAINT)];
        }
        EntryKind::End(Ending::Failed) => notice(Level::Error, plain()),
        EntryKind::End(Ending::Cancelled | Ending::Interrupted | Ending::AtLimit(_)) => notice(Level::Warning, plain()),
    };
    vec![body]
}

fn answer(text: &str, look: Look) -> Section {
    let section = Section::new(Format::Markdown, text);
    if look.is_dimmed {
        section.style(theme::FAINT).gutter("◆ ", "  ", theme::FAINT)
    } else {
        section.gutter("◆ ", "  ", theme::ACCENT)
    }
}

fn thought(text: &str, look: Look) -> Section {
    let style = theme::FAINT.italic();
    if look.fold == Fold::Unfolded {
        return Section::new(Format::Markdown, text).style(style);
    }
    let start = without_typesetting_marks(&excerpt(text, 400)).into_owned();
    Section::line(vec![Span::styled(start, style)], Vec::new())
}

fn notice(level: Level, text: Section) -> Section {
    let first = if level == Level::Info { "│ " } else { "! " };
    text.gutter(first, "│ ", theme::level(level).bold())
}
