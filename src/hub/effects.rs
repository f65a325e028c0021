//! Carrying out what conversations ask for: writes first, then events, then the agent.

use super::Core;
use super::Hub;
use crate::conversation::Effect;
use crate::git;
use crate::model::AgentRequest;
use crate::model::EntryKind;
use crate::model::Origin;
use crate::model::ProjectId;
use crate::protocol::Event;
use crate::store::Write;
use crate::util::time::Timestamp;

/// What must wait until the writes before it have been handed to the store.
enum Action {
    Start,
    Stop,
    Send(AgentRequest),
    AgentRequest(AgentRequest),
}

impl Core {
    /// Works off every conversation's effects. Returns whether any tab changed.
    pub(super) fn settle(&mut self, hub: &Hub) -> bool {
        let has_phone = !self.paired.is_empty() || !self.config.telegram.allowed_users.is_empty();
        let can_answer = |origin| origin == Origin::Terminal || origin == Origin::Telegram && has_phone;
        let is_attended = self.clients.iter().any(|client| can_answer(client.origin()));
        let (mut index, mut any_changed) = (0, false);
        while let Some(open) = self.tabs.get_mut(index) {
            if !is_attended {
                open.conversation.reject_unattended();
            }
            let actions = self.record(index);
            if actions.is_empty() {
                if self.tabs[index].needs_announcing {
                    self.announce(&self.tabs[index].project.id.clone());
                    any_changed = true;
                }
                index += 1;
            } else {
                // Acting can cause more effects, and can close a tab.
                let project = self.tabs[index].project.id.clone();
                actions.into_iter().for_each(|action| self.act(hub, &project, action));
                index = 0;
            }
        }
        // A terminal has heard of them as they happened.
        if !self.losses.is_empty() && self.first_terminal().is_some() {
            self.losses.clear();
        }
        any_changed
    }

    /// Ends a tab's conversation and agent, before the tab is replaced or removed.
    pub(super) fn retire(&mut self, index: usize) {
        self.tabs[index].conversation.close();
        for action in self.record(index) {
            if let (Action::AgentRequest(order), Some(agent)) = (action, &self.tabs[index].agent) {
                agent.tell(order);
            }
        }
        self.tabs[index].agent = None;
    }

    pub(super) fn announce(&mut self, project: &ProjectId) {
        let Ok(open) = self.tab_mut(project) else { return };
        open.needs_announcing = false;
        if open.state.0 != open.conversation.state() {
            open.state = (open.conversation.state(), Timestamp::now());
        }
        if let Some(tab) = self.find_tab(project).map(|open| self.view(open)) {
            self.broadcast(&Event::Tab(tab.into()));
        }
    }

    /// Stores one tab's effects as a single batch, and shows them to its watchers.
    fn record(&mut self, index: usize) -> Vec<Action> {
        let open = &mut self.tabs[index];
        let (effects, changed) = open.conversation.drain();
        if effects.is_empty() && !changed {
            return Vec::new();
        }
        let (project, conversation) = (&open.project.id, open.conversation.id);
        let mut watchers: Vec<_> = self.clients.iter_mut().filter(|client| client.watches(project)).collect();
        let (mut writes, mut actions) = (Vec::new(), Vec::new());
        for effect in effects {
            match effect {
                Effect::Put(entry) => {
                    if let EntryKind::End(ending) = entry.kind {
                        open.unseen = watchers.iter().all(|client| !client.shows(project)).then_some(ending);
                        open.branch = git::branch(project.path());
                    }
                    watchers
                        .iter_mut()
                        .for_each(|client| client.post(Event::Entry { conversation, entry: entry.clone() }));
                    writes.push(Write::Put(conversation, entry));
                }
                Effect::Append(seq, text) => {
                    watchers.iter_mut().for_each(|client| client.append(conversation, seq, &text));
                    writes.push(Write::Append(conversation, seq, text));
                }
                Effect::Seal(seq) => writes.push(Write::Seal(conversation, seq)),
                Effect::Dequeue(prompt) => writes.push(Write::Dequeue(prompt)),
                Effect::Trust(grants) => {
                    writes.extend(grants.iter().cloned().map(Write::Trust));
                    self.grants.extend(grants);
                }
                Effect::Start => actions.push(Action::Start),
                Effect::Stop => actions.push(Action::Stop),
                Effect::Send(order) => actions.push(Action::Send(order)),
                Effect::AgentRequest(order) => actions.push(Action::AgentRequest(order)),
            }
        }
        if changed && open.saved != *open.conversation.record() {
            open.saved = open.conversation.record().clone();
            writes.push(Write::Conversation(project.clone(), conversation, open.saved.clone().into()));
        }
        open.needs_announcing |= changed;
        self.store.defer(writes);
        actions
    }

    fn act(&mut self, hub: &Hub, project: &ProjectId, action: Action) {
        let order = match action {
            Action::Start => return self.launch(hub, project),
            Action::Stop => {
                _ = self.tab_mut(project).map(|open| open.agent = None);
                return;
            }
            Action::AgentRequest(order) => order,
            Action::Send(_) if self.check_vanished(project).is_some() => return,
            Action::Send(order) => match self.store.commit([]) {
                Ok(()) => order,
                Err(error) => {
                    _ = self
                        .tab_mut(project)
                        .map(|open| open.conversation.fail(format!("The prompt was not sent. {error:#}")));
                    return;
                }
            },
        };
        if let Some(agent) = self.find_tab(project).and_then(|open| open.agent.as_ref()) {
            agent.tell(order);
        }
    }
}
