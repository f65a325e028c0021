//! Handles button presses. A press is accepted only if the pressed message is in the same chat and still has that
//! button.

use std::collections::HashSet;
use std::convert::Infallible;
use std::pin::pin;

use futures::StreamExt;
use futures::future::{LocalBoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use tokio::task::spawn_local;

use super::dispatcher::Dispatcher;
use super::inbox::{Inbox, WaitingUpdate};
use super::update::{Trigger, UpdateKind};
use crate::model::MessageId;
use crate::protocol::{Action, NOTHING_DONE, Request};
use crate::store::telegram::MessageQuery;
use crate::telegram::api::Api;
use crate::telegram::conversations::Address;
use crate::telegram::outbound::{
    Button, ButtonAction, NEXT_PAGE, SharedState, StoredMessage, question_in_key, reveal_question,
};

const EXPIRED: &str = "This button has expired, so nothing was done.";

pub struct Presses<'a> {
    shared: &'a SharedState<'a>,
    dispatcher: &'a Dispatcher<'a>,
    api: &'a Api,
}

impl<'a> Presses<'a> {
    pub fn new(shared: &'a SharedState<'a>, dispatcher: &'a Dispatcher<'a>, api: &'a Api) -> Self {
        Self {
            shared,
            dispatcher,
            api,
        }
    }

    /// Handles button presses as they arrive. A press does not wait for the user's messages to be handled, or for a
    /// command that an earlier press started.
    pub async fn run(&self, inbox: &Inbox<'_>) -> Infallible {
        let mut claimed = HashSet::new();
        let mut under_way = FuturesUnordered::new();
        loop {
            let mut changes = inbox.watch();
            let claim_new = async {
                let waiting = inbox.waiting().await;
                claimed.retain(|key| waiting.iter().any(|update| update.key == *key));
                let mut works = Vec::new();
                for WaitingUpdate { key, incoming, .. } in waiting {
                    let UpdateKind::Pressed { press, data } = &incoming.kind else {
                        continue;
                    };
                    if self.shared.conversations.is_server_stopping() || !claimed.insert(key.clone()) {
                        continue;
                    }
                    let trigger = Trigger {
                        place: incoming.place(),
                        message: incoming.message,
                    };
                    let work = if self.shared.conversations.is_allowed(incoming.chat) {
                        self.claim(trigger, press, data).await
                    } else {
                        None
                    };
                    works.push((key, work));
                }
                works
            };
            for (key, work) in while_driving(&mut under_way, claim_new).await {
                under_way.push(async move {
                    OptionFuture::from(work).await;
                    inbox.finish(key).await;
                });
            }
            _ = while_driving(&mut under_way, changes.changed()).await;
        }
    }

    /// Acknowledges a button press, and marks the button as used. Returns a future for the remaining work, which may
    /// run concurrently with the work for other presses.
    ///
    /// Calls to this function must not overlap. Otherwise, pressing a button twice could run its command twice.
    async fn claim(&self, trigger: Trigger, press: &str, data: &str) -> Option<LocalBoxFuture<'_, ()>> {
        let chat = trigger.place.chat;
        let Some((mut message, button)) = self.pressed(chat, data).await else {
            self.acknowledge(press, EXPIRED);
            return None;
        };
        if button == NEXT_PAGE {
            message.content.page += 1;
            self.shared.outbox.defer(vec![message.into_edit()]);
            self.acknowledge(press, "");
            return None;
        }
        let button = button
            .parse()
            .ok()
            .and_then(|index: usize| message.content.buttons.get(index));
        let Some(button) = button else {
            self.acknowledge(press, EXPIRED);
            return None;
        };
        let Some(action) = button.action() else {
            self.acknowledge(press, EXPIRED);
            return None;
        };
        let verdict = match action {
            ButtonAction::Nothing => format!("→ {}. {NOTHING_DONE}", button.label()),
            _ => format!("→ {}", button.label()),
        };
        let subject = message.address();
        let addressing = self.dispatcher.addressing();
        match &action {
            ButtonAction::Send(input) if has_several_destinations(&message) => {
                addressing.record_choice(chat, input.address.clone());
            }
            _ if let Some(subject) = subject.clone() => addressing.record_press(chat, subject).await,
            _ => {}
        }
        let is_used_up = !message.content.keeps_buttons;
        message.content.settle(&verdict);
        let is_question = question_in_key(message.key()).is_some();
        let mark_used = message.into_edit();
        match action {
            // The server decides whether the question is still open. `Mirror` removes the buttons later, when the
            // server reports the answer.
            ButtonAction::Request(answer) if matches!(answer.action(), Some(Action::Answer { .. })) => {
                let is_taken = self.dispatcher.answer(trigger, answer).await;
                self.acknowledge(press, if is_taken { "" } else { EXPIRED });
                // `Mirror` only edits the question's own message, not a follow-up such as "Allow or refuse?".
                if is_taken && !is_question {
                    self.shared.outbox.defer(vec![mark_used]);
                }
                None
            }
            ButtonAction::Reveal { question } => {
                let is_open = self.shared.conversations.asking(question).is_some();
                self.acknowledge(press, if is_open { "" } else { EXPIRED });
                self.shared.outbox.defer(vec![mark_used]);
                reveal_question(self.shared, chat, question).await;
                None
            }
            // Send the prompt before marking its button as used, so that a crash cannot lose the prompt. The prompt's
            // unique id prevents it from running twice.
            ButtonAction::Send(input) if !matches!(input.action(), Ok(Action::Command(_))) => {
                self.acknowledge(press, "");
                Some(Box::pin(async move {
                    self.dispatcher.send(trigger, input).await;
                    self.shared.outbox.defer(vec![mark_used]);
                }))
            }
            action => {
                self.acknowledge(press, "");
                if is_used_up {
                    self.shared.outbox.commit(mark_used).await;
                }
                match action {
                    ButtonAction::Request(request) => Some(Box::pin(self.request(trigger, subject, request))),
                    ButtonAction::Send(input) => Some(Box::pin(self.dispatcher.send(trigger, input))),
                    ButtonAction::Reveal { .. } | ButtonAction::Nothing => None,
                }
            }
        }
    }

    /// Sends the request of a button on a message about `subject`. Unless the purpose of the button is to switch, the
    /// user's next prompt goes where it would have gone before.
    async fn request(&self, trigger: Trigger, subject: Option<Address>, request: Request) {
        let addressing = self.dispatcher.addressing();
        let usual = addressing.usual(trigger.place.chat);
        let subject = subject.filter(|_| !request.is_switch());
        self.dispatcher.request(trigger, request).await;
        if let Some(subject) = subject {
            addressing.keep_usual(trigger.place.chat, usual, &subject);
        }
    }

    /// Returns the pressed message, and the part of `data` that identifies the button. Returns `None` if the message is
    /// unknown or has no buttons left.
    async fn pressed<'d>(&self, chat: i64, data: &'d str) -> Option<(StoredMessage, &'d str)> {
        let (id, button) = data.split_once(':')?;
        let message = self
            .shared
            .outbox
            .find(chat, MessageQuery::Id(MessageId(id.parse().ok()?)))
            .await?;
        if message.content.buttons.is_empty() {
            None
        } else {
            Some((message, button))
        }
    }

    fn acknowledge(&self, press: &str, text: &'static str) {
        let api = self.api.clone();
        let press = press.to_owned();
        spawn_local(async move { api.acknowledge(&press, text).await });
    }
}

/// Returns true if the message asks which conversation the user's text is for.
fn has_several_destinations(message: &StoredMessage) -> bool {
    let actions = message.content.buttons.iter().filter_map(Button::action);
    let mut addresses = actions.filter_map(|action| match action {
        ButtonAction::Send(input) => Some(input.address),
        _ => None,
    });
    addresses
        .next()
        .is_some_and(|first| addresses.any(|other| other != first))
}

/// Awaits `work`, and keeps the futures in `others` running meanwhile.
async fn while_driving<T>(others: &mut FuturesUnordered<impl Future<Output = ()>>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            result = &mut work => return result,
            Some(()) = others.next() => {}
        }
    }
}
