//! Carrying out what the terminal does beyond drawing.

use anyhow::Result;

use super::state::State;
use super::{navigation, reviewing};
use crate::model::Level;
use crate::protocol::{Action, Request};
use crate::tui::terminal::{Screen, TerminalCommand, clipboard, programs, sequences};
use crate::util::text::pluralize;

pub async fn run(command: TerminalCommand, screen: &mut Screen, state: &mut State) -> Result<()> {
    if command.leaves_screen() {
        state.presence.set_lent(true);
        navigation::load_shown(state);
        // Lets the requests reach the core before this thread is lent away.
        tokio::task::yield_now().await;
    }
    let outcome = match command {
        TerminalCommand::Copy(text) => {
            state.hint = Some(format!("Copied {}.", pluralize(text.lines().count(), "line")));
            screen.write_sequence(&sequences::copy(&text))?;
            clipboard::copy(text);
            Ok(())
        }
        TerminalCommand::Notify(text) => {
            screen.write_sequence(&sequences::notification(&text))?;
            Ok(())
        }
        TerminalCommand::PasteImage(conversation) => {
            match clipboard::save_image(&state.paths.pasted_images(conversation)).await {
                Ok(image) => state.tabs.composer_mut().attach(&[image]),
                Err(error) => state.hint = Some(error.to_string()),
            }
            state.tabs.save_soon();
            Ok(())
        }
        TerminalCommand::Shell(dir) => screen.lend(|| programs::shell(&dir)).await?,
        TerminalCommand::Suspend => screen.lend(programs::suspend).await?,
        TerminalCommand::EditDraft => {
            let edited = screen
                .lend(|| programs::edit(state.tabs.composer().editor().text()))
                .await?;
            if let Ok(text) = &edited {
                state.tabs.composer_mut().set_edited(text);
                state.tabs.save_drafts(&mut state.connection);
            }
            edited.map(drop)
        }
        TerminalCommand::EditFile(file, line) => {
            let edited = screen.lend(|| programs::run_editor(&file, Some(line))).await?;
            if let (Err(error), Some(review)) = (&edited, state.overlays.review()) {
                review.say(format!("{error:#}"));
            }
            reviewing::reload(state);
            Ok(())
        }
        TerminalCommand::LogIn(conversation, login) => {
            let outcome = screen.lend(|| programs::log_in(&login)).await?;
            if outcome.is_ok() {
                state.connection.send(Request::to(conversation, Action::LoggedIn));
            }
            outcome
        }
    };
    state.presence.set_lent(false);
    if let Err(error) = outcome {
        state.tabs.note(Level::Error, &format!("{error:#}"));
    }
    Ok(())
}
