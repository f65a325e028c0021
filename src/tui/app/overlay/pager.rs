//! Implements `Overlay` for the pager, which shows a long text.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::interface::{Context, Overlay};
use crate::tui::app::effect::Effect;
use crate::tui::components::Pager;

impl Overlay for Pager {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let stays_open = Pager::input(self, event, context.keymap());
        if stays_open {
            Vec::new()
        } else {
            vec![Effect::CloseOverlay]
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        Pager::draw(self, area, buffer, context.keymap());
        None
    }
}
