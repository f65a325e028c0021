//! Runs the project picker by itself, without a server.

use std::collections::VecDeque;

use anyhow::Result;

use crate::config::{Keymap, Theme};
use crate::model::Project;
use crate::tui::components::{MenuAction, Picker};
use crate::tui::search::{ProjectSources, ScopeLoader};
use crate::tui::terminal::Screen;

/// Shows the picker and returns the chosen project, or `None` if the user chose nothing.
pub async fn pick(load_scope: impl ScopeLoader, query: &str, keymap: &Keymap) -> Result<Option<Project>> {
    let mut screen = Screen::enter(Theme::Auto)?;
    let mut picker = Picker::open(ProjectSources::local(load_scope), query);
    // Buffers key presses while the picker needs search results to finish handling an earlier key.
    let mut waiting = VecDeque::new();
    loop {
        let action = if !picker.has_pending_key()
            && let Some(input) = waiting.pop_front()
        {
            picker.input(&input, keymap)
        } else {
            screen.draw(|buffer| Some(picker.draw(buffer.area, buffer, &[], "")))?;
            picker.after_draw();
            tokio::select! {
                input = screen.input() => match input {
                    Some(input) if !picker.is_abandoned_by(&input, keymap) => {
                        waiting.push_back(input);
                        MenuAction::None
                    }
                    _ => MenuAction::Close,
                },
                action = picker.progress() => action,
            }
        };
        match action {
            MenuAction::None => {}
            MenuAction::Close => return Ok(None),
            MenuAction::Choose(project) => return Ok(Some(project)),
        }
    }
}
