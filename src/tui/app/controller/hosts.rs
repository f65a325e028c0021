//! Tells the user about the links to other machines, and lets them sign in or try again.

use anyhow::Result;

use super::App;
use crate::client::remote::{HostError, HostStatus};
use crate::client::{MachineId, Remote};
use crate::model::{Host, Level};
use crate::protocol::{Command, NOTHING_DONE, Request};
use crate::tui::app::effect::Effect;
use crate::tui::app::overlay::Change;
use crate::tui::components::{Dialog, Item, Opener};
use crate::tui::terminal::{Screen, TerminalCommand, programs};

impl App {
    /// Reports a problem that only the user can solve. A tab of the host shows the problem by itself, and so does the
    /// reply to a switch. A host that is only unreachable is not reported, because that is normal for many machines.
    pub(super) fn on_link_change(&mut self, machine: MachineId) {
        self.tell_overlay(Change::Summaries);
        let Some(remote) = self.workspace.connections().remote(machine) else {
            return;
        };
        if self.workspace.machine() == machine || remote.has_failure_to_report() {
            return;
        }
        let host = remote.host();
        let text = match remote.status() {
            HostStatus::Down(HostError::NeedsSignIn(why)) => format!("{why}\nTo sign in, run /project {host}:"),
            HostStatus::Down(HostError::Unusable(why)) => format!("{why}\nTo connect again, run /project {host}:"),
            _ => return,
        };
        self.workspace.add_notice(Level::Warning, &text);
    }

    /// Offers to run ssh in the terminal, if `request` has failed because its host needs a sign-in. Returns false if
    /// the request has failed for another reason.
    pub(super) fn offer_sign_in(&mut self, request: &Request, reason: &str, opener: Opener) -> bool {
        let connections = self.workspace.connections();
        let remote = connections.remote(connections.machine_of(request));
        let Some(remote) = remote.filter(|remote| remote.needs_sign_in() && request.is_switch()) else {
            return false;
        };
        let sign_in = TerminalCommand::SignIn {
            host: remote.host().clone(),
            then: Some(request.clone().into()),
        };
        let item = |label: &str, effect| Item {
            label: label.to_owned(),
            detail: String::new(),
            value: Some(effect),
        };
        let items = vec![
            item("Run ssh in this terminal", Effect::Run(sign_in)),
            item("Cancel", Effect::Notice(NOTHING_DONE.to_owned())),
        ];
        let title = format!("Sign in to {}?", remote.host());
        let dialog = Dialog::new(&title, reason, items, Some(0)).opened_by(opener);
        self.overlays.enqueue(None, dialog);
        true
    }

    /// Returns the host of the tab on screen, if its link is down.
    pub(super) fn host_that_is_down(&self) -> Option<&Remote> {
        self.workspace
            .remote()
            .filter(|remote| matches!(remote.status(), HostStatus::Down(_)))
    }

    /// Signs in to the host of the tab on screen, or else tries to connect again.
    pub(super) fn reconnect(&mut self) {
        let Some(remote) = self.host_that_is_down() else { return };
        let host = remote.host().clone();
        if remote.needs_sign_in() {
            self.commands.push_back(TerminalCommand::SignIn { host, then: None });
        } else {
            self.workspace.machines_mut().retry(&host);
        }
    }

    /// Runs ssh in the terminal, then connects to the host and sends `then`. The outer error means that Friday can no
    /// longer use the screen.
    pub(super) async fn sign_in(
        &mut self,
        host: &Host,
        then: Option<Box<Request>>,
        screen: &mut Screen,
    ) -> Result<Result<()>> {
        let Some(link) = self.setup.links.iter().find(|link| link.host() == host) else {
            return Ok(Ok(()));
        };
        let outcome = screen.lend(|| programs::sign_in(link.ssh())).await?;
        if outcome.is_ok() {
            self.workspace.machines_mut().retry(host);
            self.apply(then.map(|request| Effect::Dispatch(*request)));
        }
        Ok(outcome)
    }

    /// Returns true if the tab on screen has a prompt that its host has not confirmed.
    pub(super) fn has_waiting_prompt(&self) -> bool {
        let current = self.workspace.current();
        current.is_some_and(|current| self.workspace.machines().waiting_prompt(current).is_some())
    }

    /// Stops the work in the tab on screen. A prompt that still waits for its host goes back into the draft.
    pub(super) fn cancel_work(&mut self) {
        let Some(current) = self.workspace.current() else {
            return;
        };
        if self.workspace.machines_mut().take_back_prompt(current) {
            let host = self.workspace.peer_name(self.workspace.machine());
            self.hints.show(format!(
                "Taken back. If {host} has the prompt already, Friday will cancel it there."
            ));
            if !self.workspace.is_online() || !self.workspace.is_busy() {
                return;
            }
        }
        self.workspace.send(Command::Cancel);
    }

    /// Returns the host that has yet to answer a switch to one of its projects.
    pub(super) fn awaited_host(&self) -> Option<Host> {
        let mut remotes = self.workspace.connections().remotes().iter();
        Some(remotes.find(|remote| remote.is_switching())?.host().clone())
    }

    /// Restores the drafts of an earlier terminal, and shows its other texts that Friday cannot send again.
    pub(super) fn recover_drafts(&mut self) {
        for (conversation, unsent) in self.workspace.machines_mut().recover_drafts() {
            if !unsent.text.trim().is_empty() {
                let (host, text) = (unsent.host, unsent.text);
                let notice =
                    format!("This text may not have reached {host}, and Friday has not sent it again:\n{text}");
                self.workspace.add_notice_in(conversation, Level::Warning, &notice);
            }
        }
    }
}
