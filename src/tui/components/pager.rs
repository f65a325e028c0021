//! An overlay that shows a long text.

use crossterm::event::{Event, KeyCode, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::config::{BINDINGS, KeyAction, Keymap};
use crate::protocol::COMMANDS;
use crate::tui::render::{Document, Format, Scroller, Section, WHEEL_ROWS, draw};

pub struct Pager {
    title: String,
    scroller: Scroller<()>,
}

impl Pager {
    fn new(title: impl Into<String>, sections: Vec<Section>) -> Self {
        Self {
            title: title.into(),
            scroller: Scroller::of(Document::new(sections)),
        }
    }

    /// Part of a conversation that cannot be opened.
    pub fn excerpt(markdown: String) -> Self {
        Self::new(
            "Read-only: its project is busy, or gone",
            vec![Section::new(Format::Markdown, markdown)],
        )
    }

    /// Git's output, with each file's preamble folded into a heading.
    pub fn diff(text: &str) -> Self {
        let mut shown = String::new();
        let mut in_preamble = false;
        for line in text.lines() {
            in_preamble = line.starts_with("diff --git ") || (in_preamble && !line.starts_with("@@"));
            match line.strip_prefix("diff --git a/") {
                Some(names) => shown.extend(["\n./", names.rsplit_once(" b/").map_or(names, |(_, name)| name), "\n"]),
                None if in_preamble && ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => {}
                None if line.starts_with("@@") => {
                    let start = line
                        .split(['+', ',', ' '])
                        .skip_while(|part| !part.is_empty())
                        .nth(1)
                        .unwrap_or_default();
                    shown.extend(["@@line ", start, line.splitn(3, "@@").nth(2).unwrap_or_default(), "\n"]);
                }
                None => shown.extend([line, "\n"]),
            }
        }
        Self::new(
            "Uncommitted changes",
            vec![Section::new(Format::Diff, shown.trim_start_matches('\n'))],
        )
    }

    /// Made from the live keymap and the table of commands.
    pub fn help(keymap: &Keymap) -> Self {
        let tabs = (1..=9)
            .flat_map(|number| keymap.labels(KeyAction::Tab(number)))
            .collect::<Vec<_>>();
        let tabs = if tabs
            .iter()
            .zip(1..)
            .all(|(key, number)| *key == format!("Alt+{number}"))
        {
            "Alt+1…9".to_owned()
        } else {
            tabs.join(", ")
        };
        let keys = BINDINGS
            .iter()
            .filter(|binding| !matches!(binding.action, KeyAction::Tab(_)));
        let keys = keys
            .map(|binding| (keymap.labels(binding.action).join(", "), binding.does))
            .chain([(tabs, "that tab")]);
        let commands = COMMANDS.iter().map(|command| (command.usage(), command.does));
        let table = |title: &str, rows: Vec<(String, &str)>| {
            let entity = |c: char| {
                if c.is_ascii_punctuation() {
                    format!("&#{};", c as u32)
                } else {
                    c.to_string()
                }
            };
            let escape = |text: &str| text.chars().map(entity).collect::<String>();
            let rows: String = rows
                .iter()
                .map(|(name, does)| format!("|{}|{}|\n", escape(name), escape(does)))
                .collect();
            [
                Section::new(Format::Markdown, format!("|{title}||\n|-|-|\n{rows}")),
                Section::blank(),
            ]
        };
        Self::new(
            "Help",
            [table("Keys", keys.collect()), table("Commands", commands.collect())]
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    /// Returns whether the pager stays open.
    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> bool {
        let page = self.scroller.page();
        let by = match event {
            Event::Key(key) => match (keymap.action(*key), key.code) {
                (
                    Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit | KeyAction::Help | KeyAction::Send),
                    _,
                )
                | (_, KeyCode::Char('q')) => return false,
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
        let more = if view.more_below {
            format!("{} more · ", keymap.label(KeyAction::ScrollDown))
        } else {
            String::new()
        };
        draw::frame(
            area,
            buffer,
            &self.title,
            &format!("{more}{} closes", keymap.label(KeyAction::Cancel)),
        );
        draw::put_rows(inner, buffer, &view.rows);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Color;
    use ratatui::style::Modifier;

    use super::*;
    use crate::tui::components::testing::drawn;
    use crate::tui::components::testing::keys;

    #[test]
    fn a_diff_has_a_heading_for_each_file_and_scrolls_to_its_end() {
        let keymap = Keymap::default();
        let mut pager = Pager::diff("diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -3,2 +3,2 @@\n-one\n+two\n");
        let top = drawn(40, 5, |area, buffer| pager.draw(area, buffer, &keymap));
        assert_eq!(
            [top.style("./x"), top.style("- one")],
            [(Color::Reset, Modifier::BOLD), (Color::Red, Modifier::empty())]
        );
        assert!(top.shows("line 3") && top.shows("PgDn more"));
        assert!(pager.input(&keys("{pagedown}")[0], &keymap));
        let end = drawn(40, 5, |area, buffer| pager.draw(area, buffer, &keymap));
        assert!(end.shows("+ two") && !end.shows("PgDn more"));
        assert!(!pager.input(&keys("q")[0], &keymap));
    }
}
