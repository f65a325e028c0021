//! Helpers that the tests of the components share.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};
use tokio::time::Instant;

use super::Composer;
use crate::model::{OptionKind, Question, QuestionId, QuestionKind, QuestionOption, ToolCall, Verb};
use crate::tui::render::marks::without_marks;

pub struct Drawn(Buffer);

pub fn drawn<T>(width: u16, height: u16, draw: impl FnOnce(Rect, &mut Buffer) -> T) -> Drawn {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    draw(buffer.area, &mut buffer);
    Drawn(buffer)
}

impl Drawn {
    pub fn lines(&self) -> Vec<String> {
        let rows = self.0.content.chunks(self.0.area.width.into());
        rows.map(|row| {
            row.iter()
                .map(|cell| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
        })
        .collect()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.lines().iter().any(|line| line.contains(text))
    }

    #[track_caller]
    pub fn find(&self, text: &str) -> Position {
        for (y, line) in self.lines().iter().enumerate() {
            if let Some(at) = line.find(text) {
                return Position::new(line[..at].chars().count() as u16, y as u16);
            }
        }
        panic!("no {text:?} on\n{}", self.lines().join("\n"))
    }

    /// Returns the colour and emphasis of the cell where `text` starts.
    #[track_caller]
    pub fn style(&self, text: &str) -> (Color, Modifier) {
        let cell = &self.0[self.find(text)];
        (cell.fg, without_marks(cell.modifier))
    }
}

/// Turns a script into key events. A word in braces names a key, as in `{enter}`. All other text is typed.
pub fn keys(script: &str) -> Vec<Event> {
    let mut events = Vec::new();
    for (index, part) in script.split(['{', '}']).enumerate() {
        if index % 2 == 0 {
            events.extend(part.chars().map(|c| Event::Key(KeyCode::Char(c).into())));
        } else {
            events.push(Event::Key(crokey::parse(part).unwrap().into()));
        }
    }
    events
}

pub fn mouse(kind: MouseEventKind, at: Position) -> MouseEvent {
    MouseEvent {
        kind,
        column: at.x,
        row: at.y,
        modifiers: KeyModifiers::NONE,
    }
}

pub fn click(at: Position) -> Event {
    Event::Mouse(mouse(MouseEventKind::Down(MouseButton::Left), at))
}

/// Waits until the delay that prevents accidental answers has passed. The delay must have started.
pub fn wait_until_armed(armed_at: Option<Instant>) {
    std::thread::sleep(
        armed_at
            .expect("it is not in view")
            .saturating_duration_since(Instant::now()),
    );
}

/// Waits until all delays of the composer's question have passed.
pub fn wait_until_quiet(composer: &Composer) {
    while let Some(change) = composer.next_change(Instant::now()) {
        wait_until_armed(Some(change));
    }
}

pub fn approval(id: i64, command: &str) -> Arc<Question> {
    let option = |label: &str, kind| QuestionOption {
        label: label.to_owned(),
        kind,
    };
    Arc::new(Question {
        id: QuestionId(id),
        kind: QuestionKind::Approval,
        title: "Run".to_owned(),
        subject: Some(ToolCall {
            verb: Verb::Run,
            input: format!("$ {command}"),
            ..ToolCall::default()
        }),
        call: None,
        options: vec![
            option("Allow once", OptionKind::AllowOnce),
            option("Reject", OptionKind::Reject),
        ],
    })
}
