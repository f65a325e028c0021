//! Decides which text goes into the outbox, and brings text back out of the outbox.

use super::outbox::{Kind, Unsent};
use super::{Machines, unacknowledged};
use crate::client::{MachineId, Remote};
use crate::model::{ConversationId, Draft};
use crate::protocol::{Action, Command, Request, Text};

impl Machines {
    /// Sends the prompts again that an earlier terminal could not deliver. Its other texts wait for
    /// [`Self::recover_drafts`].
    pub(super) fn take_over_outbox(&mut self) {
        for unsent in self.outbox.take_over() {
            match (self.qualified_id(&unsent), unsent.action()) {
                (Some(conversation), Some(action)) => _ = self.connections.send(Request::to(conversation, action)),
                _ => self.recovered.push(unsent),
            }
        }
        self.connections.abandon_switches();
    }

    fn qualified_id(&mut self, unsent: &Unsent) -> Option<ConversationId> {
        self.connections
            .remote_named(&unsent.host)?
            .qualify_id(unsent.conversation)
    }

    /// Puts each draft of an earlier terminal into its tab. Returns the texts that can only be shown, each with its
    /// conversation. A draft is among them if its conversation has closed, or if its host is no longer in the settings.
    pub fn recover_drafts(&mut self) -> Vec<(Option<ConversationId>, Unsent)> {
        let mut to_show = Vec::new();
        for unsent in std::mem::take(&mut self.recovered) {
            let Some(id) = self.qualified_id(&unsent) else {
                to_show.push((None, unsent));
                continue;
            };
            self.open_pane(id);
            match (self.tabs.get_mut(&id), &unsent.kind) {
                (
                    Some(tab),
                    &Kind::Draft {
                        is_shell,
                        replaces_copy,
                    },
                ) => {
                    let text = unsent.text;
                    tab.pane.composer_mut().editor_mut().prepend(&Draft { text, is_shell });
                    if replaces_copy && !tab.stored.is_loaded() {
                        tab.stored.mark_outdated();
                    }
                }
                (None, _) if !self.connections.is_online(MachineId::of(id)) => self.recovered.push(unsent),
                _ => to_show.push((Some(id), unsent)),
            }
        }
        self.save_outbox();
        to_show
    }

    /// Brings the outbox up to date with the text that the hosts have not stored yet.
    pub fn save_outbox(&mut self) {
        let mut texts = Vec::new();
        for remote in self.connections.remotes() {
            texts.extend(unsent_requests(remote));
            texts.extend(self.unsent_drafts(remote));
            texts.extend(unconfirmed_texts(remote));
        }
        texts.extend(self.recovered.iter().cloned());
        if let Err(error) = self.outbox.save(texts) {
            tracing::warn!("Cannot save the text that a host has not received: {error:#}");
        }
    }

    /// Returns the newest prompt of a conversation on a host, if the host has not confirmed that prompt.
    pub fn waiting_prompt(&self, conversation: ConversationId) -> Option<&Request> {
        let remote = self.connections.remote(MachineId::of(conversation))?;
        let is_prompt = |request: &&Request| {
            let kind = request.action().and_then(Kind::of);
            kind.is_some_and(|(_, text)| !text.is_empty())
        };
        let pending = remote.connection().pending();
        pending
            .filter(|request| request.conversation() == Some(conversation))
            .filter(is_prompt)
            .last()
    }

    /// Cancels the [`Self::waiting_prompt`], and puts its text back into the draft. Returns false if there is none.
    pub fn take_back_prompt(&mut self, conversation: ConversationId) -> bool {
        let Some(request) = self.waiting_prompt(conversation).cloned() else {
            return false;
        };
        self.connections.withdraw(&request);
        let command = match request.command() {
            Some(Command::New(_)) => "/new ",
            Some(Command::Task(_)) => "/task ",
            _ => "",
        };
        let text = format!("{command}{}", request.typed_text().unwrap_or_default());
        if let Some(pane) = self.open_pane(conversation) {
            pane.composer_mut().editor_mut().prepend(&Draft::prompt(text));
        }
        self.save_drafts();
        true
    }

    /// Returns true if the next terminal will find this text in the outbox.
    pub fn is_in_outbox(&self, text: &str) -> bool {
        self.outbox.saved().iter().any(|unsent| unsent.text == text)
    }

    fn unsent_drafts(&self, remote: &Remote) -> Vec<Unsent> {
        let mut drafts = Vec::new();
        for (id, tab) in &self.tabs {
            let Some(conversation) = remote.id_on_host(*id) else {
                continue;
            };
            let Draft { text, is_shell } = tab.pane.composer().editor().draft();
            let is_being_saved = remote.connection().pending().any(|request| {
                request.conversation() == Some(*id) && matches!(request.action(), Some(Action::SaveDraft(_)))
            });
            if is_being_saved || (!text.is_empty() && tab.stored.lacks(&text)) {
                let replaces_copy = tab.stored.is_loaded() || tab.stored.is_outdated();
                drafts.push(Unsent {
                    host: remote.host().to_string(),
                    conversation,
                    kind: Kind::Draft {
                        is_shell,
                        replaces_copy,
                    },
                    text,
                });
            }
        }
        drafts
    }
}

pub(super) fn unsent_requests(remote: &Remote) -> impl Iterator<Item = Unsent> {
    remote.connection().pending().filter_map(|request| {
        let (kind, text) = Kind::of(request.action()?)?;
        Some(Unsent {
            host: remote.host().to_string(),
            conversation: remote.id_on_host(request.conversation()?)?,
            kind,
            text: text.to_owned(),
        })
    })
}

/// Returns the typed text that the host has not confirmed, and that the next terminal must not send by itself.
fn unconfirmed_texts(remote: &Remote) -> Vec<Unsent> {
    let mut texts = Vec::new();
    for request in remote.connection().pending() {
        let is_draft = matches!(request.description().text, Text::Draft(_));
        let is_sent_again = request.action().and_then(Kind::of).is_some();
        let conversation = request.conversation().and_then(|id| remote.id_on_host(id));
        let Some(conversation) = conversation.filter(|_| !is_draft && !is_sent_again) else {
            continue;
        };
        for text in unacknowledged::texts_in(request) {
            let unsent = Unsent {
                host: remote.host().to_string(),
                conversation,
                kind: Kind::Unconfirmed,
                text: text.to_owned(),
            };
            // Each request that saves review comments repeats the earlier comments.
            if !texts.contains(&unsent) {
                texts.push(unsent);
            }
        }
    }
    texts
}
