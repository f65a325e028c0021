//! Saves what the user has typed before the terminal exits.

use std::time::Duration;

use tokio::time::timeout;

use super::{App, Phase};
use crate::tui::app::machines::farewell::unconfirmed_prompts;

/// The longest time that the terminal waits for the server to store the drafts.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);
const WITHDRAWN: &str =
    "Your last prompt was cancelled, because Friday had not accepted it yet. Look for its text in the draft.";

impl App {
    /// Saves the drafts, and cancels the prompts that the server has not accepted in time. Returns a message to print.
    pub(super) async fn leave(&mut self) -> Option<String> {
        self.workspace.machines_mut().stop_reconnecting();
        let message = match &self.phase {
            Phase::Quitting { message } => message.clone(),
            Phase::Stopped => Some("Friday was stopped.".to_owned()),
            Phase::Starting { .. } | Phase::Running => None,
        };
        if self.phase == Phase::Stopped {
            self.workspace.machines_mut().save_drafts();
        } else {
            self.phase = Phase::Quitting { message: None };
            self.workspace.machines_mut().save_drafts_before_exit();
        }
        self.wait_until_saved().await;
        let machines = self.workspace.machines_mut();
        let mut lines = Vec::from_iter(message);
        if machines.connections().local().is_attached() && machines.withdraw_prompts() > 0 {
            self.wait_until_saved().await;
            lines.push(WITHDRAWN.to_owned());
        }
        let remotes = self.workspace.connections().remotes();
        lines.extend(remotes.iter().filter_map(unconfirmed_prompts));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Waits until the server has replied to every request that contains typed text, for at most [`SAVE_TIMEOUT`].
    async fn wait_until_saved(&mut self) {
        let replies = async {
            while self.workspace.machines().is_waiting_to_store_text()
                && let Ok(event) = self.workspace.machines_mut().next_event().await
            {
                self.on_machine_event(event);
            }
        };
        if timeout(SAVE_TIMEOUT, replies).await.is_err() {
            tracing::debug!("The server did not store the typed text in time.");
        }
    }

    /// Returns all typed text that would be lost if this process ended now.
    pub(super) fn unsaved_text(&self) -> Vec<String> {
        let mut texts: Vec<_> = self.workspace.unsaved_text().into_iter().map(str::to_owned).collect();
        texts.push(self.typeahead.text());
        texts.retain(|text| !text.trim().is_empty());
        texts
    }
}
