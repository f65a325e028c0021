//! An editor for the commit message of a landing. It opens on top of the overview, so that the user does not have to
//! go to the conversation.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::interface::{Context, Overlay, OverlayKind};
use crate::config::KeyAction;
use crate::model::{ConversationId, PromptId};
use crate::protocol::{Action, Command, LandingKind, NOTHING_DONE, Request, parse_input};
use crate::tui::app::effect::Effect;
use crate::tui::render::draw;
use crate::tui::widgets::Editor;

const MOST_ROWS: usize = 8;

pub struct CommitMessageEditor {
    conversation: ConversationId,
    kind: LandingKind,
    title: String,
    editor: Editor,
}

impl CommitMessageEditor {
    /// Starts with the message in `command`. Returns `None` if `command` is not a landing with a message.
    pub fn new(conversation: ConversationId, row_name: &str, command: &str) -> Option<Self> {
        let Ok(Action::Command(Command::LandWithMessage(kind, message))) = parse_input(command, PromptId::fresh())
        else {
            return None;
        };
        let mut editor = Editor::default();
        editor.set(&message);
        Some(Self {
            conversation,
            kind,
            title: format!("Edit the commit message · {row_name}"),
            editor,
        })
    }

    /// Offers the commit again with the new message. If the message is empty, the offer has the default message.
    fn submit(&mut self) -> Vec<Effect> {
        let message = self.editor.take().trim().to_owned();
        let command = Command::land(self.kind, (!message.is_empty()).then_some(message));
        vec![
            Effect::CloseOverlay,
            Effect::Dispatch(Request::to(self.conversation, command)),
        ]
    }
}

impl Overlay for CommitMessageEditor {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        match event {
            Event::Paste(text) => self.editor.paste(text),
            Event::Key(key) => match context.keymap().action(*key) {
                Some(KeyAction::Send) if self.editor.wants_new_line() => self.editor.continue_on_new_line(),
                Some(KeyAction::Send) => return self.submit(),
                Some(KeyAction::Newline) => self.editor.insert("\n"),
                Some(KeyAction::Clear) if !self.editor.is_empty() => self.editor.set(""),
                Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit) => {
                    return vec![Effect::CloseOverlay, Effect::Notice(NOTHING_DONE.to_owned())];
                }
                _ => _ = self.editor.key(*key),
            },
            _ => {}
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        let room = draw::inside_frame(area);
        let most_rows = usize::from(room.height).clamp(1, MOST_ROWS);
        let (rows, (column, row)) = self.editor.view(room.width.into(), most_rows);
        let (_, area) = draw::split_bottom(area, rows.len() as u16 + 2);
        let [send, cancel] = [KeyAction::Send, KeyAction::Cancel].map(|action| context.keymap().label(action));
        draw::frame(
            area,
            buffer,
            &self.title,
            &format!("{send} continues · {cancel} cancels"),
        );
        let inside = draw::inside_frame(area);
        draw::put_rows(inside, buffer, &rows);
        let cursor = Position::new(inside.x + column as u16, inside.y + row as u16);
        area.contains(cursor).then_some(cursor)
    }

    fn kind(&self) -> OverlayKind {
        OverlayKind::Choice
    }
}
