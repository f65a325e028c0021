//! An overlay that shows a long text.

use crossterm::event::{Event, KeyCode, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::help;
use crate::config::{Config, KeyAction, Keymap};
use crate::tui::render::{Document, Format, Scroller, Section, WHEEL_ROWS, draw};

pub struct Pager {
    title: String,
    /// The hint for an extra key, which the pager's owner handles.
    key_hint: Option<String>,
    scroller: Scroller<()>,
}

impl Pager {
    fn new(title: impl Into<String>, sections: Vec<Section>) -> Self {
        Self {
            title: title.into(),
            key_hint: None,
            scroller: Scroller::of(Document::new(sections)),
        }
    }

    /// Returns a pager that shows an excerpt of a conversation. It is used when the conversation cannot be opened
    /// because its folder no longer exists.
    pub fn excerpt(markdown: String) -> Self {
        Self::new(
            "Read-only: the project folder is gone",
            vec![Section::new(Format::Markdown, markdown)],
        )
    }

    /// Returns a pager that shows a job's output, scrolled to the newest lines.
    pub fn job_output(output: String) -> Self {
        let mut pager = Self::new("The job's output so far", vec![Section::new(Format::Ansi, output)]);
        pager.scroller.go_to(None);
        pager
    }

    pub fn with_key_hint(self, hint: String) -> Self {
        Self {
            key_hint: Some(hint),
            ..self
        }
    }

    pub fn help(config: &Config) -> Self {
        Self::new(
            format!("Help · Friday {}", env!("CARGO_PKG_VERSION")),
            help::sections(config),
        )
    }

    /// Handles an input event. Returns false if the pager should close.
    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> bool {
        let page = self.scroller.page();
        let by = match event {
            Event::Key(key) => match (keymap.action(*key), key.code) {
                (
                    Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit | KeyAction::Help | KeyAction::Send),
                    _,
                )
                | (_, KeyCode::Char('q' | '?')) => return false,
                (Some(KeyAction::ScrollUp), _) => -page,
                (Some(KeyAction::ScrollDown), _) | (_, KeyCode::Char(' ')) => page,
                (_, KeyCode::Up) => -1,
                (_, KeyCode::Down) => 1,
                _ => 0,
            },
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => -WHEEL_ROWS,
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => WHEEL_ROWS,
            _ => 0,
        };
        self.scroller.scroll(by);
        true
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) {
        let inner = draw::inside_frame(area);
        let view = self.scroller.view(inner.width.into(), inner.height.into());
        let mut hints = Vec::from_iter(self.key_hint.clone());
        if view.more_below {
            hints.push(format!("{} more", keymap.label(KeyAction::ScrollDown)));
        }
        hints.push(format!("{} closes", keymap.label(KeyAction::Cancel)));
        draw::frame(area, buffer, &self.title, &hints.join(" · "));
        draw::put_rows(inner, buffer, &view.rows);
    }
}
