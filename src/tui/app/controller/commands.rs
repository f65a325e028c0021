//! Runs the commands that need the real terminal, such as copying text or starting an editor.

use anyhow::{Context, Result};

use super::App;
use crate::model::Level;
use crate::protocol::{Action, Request};
use crate::tui::terminal::{Screen, TerminalCommand, clipboard, programs, sequences};
use crate::util::text::{pluralize, sanitize};

impl App {
    /// Runs a terminal command. If the command fails, the user is shown why. Returns an error only if Friday can no
    /// longer use the screen.
    pub(super) async fn run_command(&mut self, command: TerminalCommand, screen: &mut Screen) -> Result<()> {
        if command.leaves_screen() {
            self.workspace.lend_terminal();
            // The user closes most programs with Enter. Reset any open question, so that an extra Enter cannot answer
            // the question when the user returns.
            self.workspace.composer_mut().leave();
            if let Some(pane) = self.overlays.previewed_pane() {
                pane.composer_mut().leave();
            }
            self.load_shown();
            // The external program will block this thread. Yield first, so that queued requests reach the server.
            tokio::task::yield_now().await;
        }
        let workspace = &mut self.workspace;
        let outcome = match command {
            TerminalCommand::Copy(text) => {
                // The user may paste this text into a shell, where an escape sequence could end the paste early.
                let text = sanitize(&text).into_owned();
                self.hints
                    .show(format!("Copied {}.", pluralize(text.lines().count(), "line")));
                screen.write_sequence(&sequences::copy(&text))?;
                clipboard::copy(text);
                Ok(())
            }
            TerminalCommand::Notify(text) => {
                screen.write_sequence(&sequences::notification(&text))?;
                Ok(())
            }
            TerminalCommand::PasteImage(conversation) => {
                self.paste_from_clipboard(conversation).await;
                Ok(())
            }
            TerminalCommand::Program(conversation, program) => self.run_program(conversation, program, screen).await?,
            TerminalCommand::Suspend => screen.lend(programs::suspend).await?,
            TerminalCommand::EditDraft => {
                let edited = screen
                    .lend(|| programs::edit(workspace.composer().editor().text()))
                    .await?;
                if let Ok(text) = &edited {
                    workspace.composer_mut().set_edited(text);
                    workspace.machines_mut().save_drafts();
                }
                edited.map(drop).context("The draft is unchanged")
            }
            TerminalCommand::EditPlan(conversation, question) => {
                let shown = question.plan().unwrap_or_default();
                let edited = screen.lend(|| programs::edit(shown)).await?;
                edited.context("The plan is unchanged").map(|plan| {
                    if plan.trim().is_empty() || plan.trim() == shown.trim() {
                        self.hints.show("The plan is unchanged.");
                    } else {
                        let edit = Action::EditPlan {
                            question: question.id,
                            plan,
                        };
                        workspace.machines_mut().send(Request::to(conversation, edit));
                    }
                })
            }
            TerminalCommand::SignIn { host, then } => self.sign_in(&host, then, screen).await?,
        };
        self.workspace.reclaim_terminal();
        if let Err(error) = outcome {
            self.workspace.add_notice(Level::Error, &format!("{error:#}"));
        }
        Ok(())
    }
}
