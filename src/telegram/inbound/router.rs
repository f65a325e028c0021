//! Handling recorded updates in order, each once, and finding the conversation that a message is for.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::timeout;

use super::answers::Reading;
use super::dispatcher::{Dispatcher, Source};
use super::inbox::{Inbox, WaitingUpdate};
use super::presses::Presses;
use super::update::{Incoming, IncomingMessage, UpdateKind};
use super::{answers, joining, uploads};
use crate::model::Response;
use crate::protocol::{Action, Command, Outcome, Request, help_text, parse_input};
use crate::store::telegram::MessageQuery;
use crate::telegram::api::Api;
use crate::telegram::conversations::{Address, Conversations, Titles};
use crate::telegram::outbound::{
    Button, ButtonAction, Input, Outbox, OutgoingMessage, StoredMessage, question_in_key, question_key,
};
use crate::telegram::render::Style;
use crate::util::text::head_and_tail;
use crate::util::time::Timestamp;

const STALE_AFTER: Duration = Duration::from_secs(600);
const DELIVERY_WAIT: Duration = Duration::from_millis(1500);

pub struct Router {
    conversations: Rc<Conversations>,
    inbox: Rc<Inbox>,
    outbox: Rc<Outbox>,
    dispatcher: Rc<Dispatcher>,
    presses: Presses,
    uploads: PathBuf,
    /// Keys of the updates that were waiting behind a command whose outcome a crash has hidden.
    doubtful: RefCell<Vec<String>>,
}

impl Router {
    pub fn new(
        conversations: Rc<Conversations>,
        inbox: Rc<Inbox>,
        outbox: Rc<Outbox>,
        dispatcher: Rc<Dispatcher>,
        presses: Presses,
        uploads: PathBuf,
    ) -> Self {
        Self {
            conversations,
            inbox,
            outbox,
            dispatcher,
            presses,
            uploads,
            doubtful: RefCell::default(),
        }
    }

    pub async fn run(&self, api: &Api) -> Infallible {
        loop {
            let waiting = self.inbox.waiting().await;
            match waiting.first() {
                Some(first) if !self.conversations.is_core_leaving() => {
                    self.handle(api, first.clone(), &waiting).await;
                    self.inbox.finish(first.key.clone()).await;
                }
                _ => self.inbox.wait_for_more().await,
            }
        }
    }

    async fn handle(&self, api: &Api, mut update: WaitingUpdate, waiting: &[WaitingUpdate]) {
        if !update.was_begun {
            joining::join(&self.inbox, &mut update).await;
        }
        let WaitingUpdate {
            key,
            incoming: Incoming { chat, message, kind },
            was_begun,
        } = update;
        let source = Source { chat, message };
        match kind {
            _ if !self.conversations.is_allowed(chat) => {}
            UpdateKind::Unsupported => {
                self.outbox.say(
                    chat,
                    "Friday takes text, photos and documents. This kind of message is not supported.",
                );
            }
            UpdateKind::Unreadable => self
                .outbox
                .say(chat, "That message could not be read. Send it again as plain text."),
            UpdateKind::Pressed { press, data } => self.presses.handle(source, &press, &data).await,
            UpdateKind::Wrote(mut written) => {
                written.text = without_bot_name(&written.text);
                match parse_input(&written.text, written.prompt) {
                    // A restart is all that `/kill` wanted.
                    Ok(Action::Command(Command::Kill)) if was_begun => return,
                    Ok(Action::Command(_)) if was_begun => {
                        self.doubtful
                            .replace(waiting.iter().map(|update| update.key.clone()).collect());
                    }
                    Ok(Action::Command(_)) => self.inbox.begin(key.clone()).await,
                    _ => {}
                }
                let is_doubtful = self.doubtful.borrow().contains(&key);
                self.handle_message(api, source, written, is_doubtful).await;
            }
        }
    }

    async fn handle_message(&self, api: &Api, source: Source, written: IncomingMessage, is_doubtful: bool) {
        let chat = source.chat;
        if written.text.split_whitespace().next() == Some("/start") {
            return self.outbox.say(chat, &help_text());
        }
        if let Outcome::Accepted(_) = self
            .conversations
            .ask(Request::FindPrompt(written.prompt))
            .await
            .outcome
        {
            return;
        }
        let original = self.original(chat, written.reply_to).await;
        let text = match uploads::text_with_files(api, &self.uploads, &written).await {
            Ok(text) => text,
            Err(error) => {
                return self
                    .outbox
                    .say(chat, &format!("Nothing was sent to the agent. {error:#}"));
            }
        };
        let mut candidates = self
            .candidates(source, written.reply_to.is_some(), original.as_ref())
            .await;
        let input = Input {
            address: candidates[0].clone(),
            id: written.prompt,
            text,
            is_literal: false,
        };
        let action = input.action();
        if matches!(action, Ok(Action::Prompt(_)))
            && !written.is_forward
            && self.try_as_answer(source, &input, original).await
        {
            return;
        }
        let needs_conversation = match &action {
            Ok(Action::Command(command)) => !command.is_global() && *command != Command::Status,
            Ok(_) => true,
            Err(reply) => reply.outcome != Outcome::Failed,
        };
        if !needs_conversation {
            candidates.truncate(1);
        }
        let doubt = if Timestamp(written.date.saturating_mul(1_000_000)).age() > STALE_AFTER {
            "This message is over ten minutes old. Run it?"
        } else if is_doubtful {
            "Friday restarted while this was on its way. Run it?"
        } else if candidates.len() == 1 {
            return self.dispatcher.send(source, input).await;
        } else if share_a_project(&candidates) {
            "Which conversation is this for?"
        } else {
            "Which project is this for?"
        };
        let labels = if needs_conversation {
            self.labels(&candidates)
        } else {
            vec!["Run it".to_owned()]
        };
        self.ask_first(chat, doubt, &input, candidates.into_iter().zip(labels));
    }

    /// The bot's message that the user replied to.
    async fn original(&self, chat: i64, reply_to: Option<i64>) -> Option<StoredMessage> {
        let query = MessageQuery::TelegramId(reply_to?);
        if let Some(original) = self.outbox.find(chat, query.clone()).await {
            return Some(original);
        }
        _ = timeout(DELIVERY_WAIT, self.outbox.wait_for_calls()).await;
        self.outbox.find(chat, query).await
    }

    /// Where a message may belong, the likeliest first. More than one means that it is unclear.
    async fn candidates(&self, source: Source, is_reply: bool, original: Option<&StoredMessage>) -> Vec<Address> {
        let others = match original {
            Some(original) => {
                let address = original.address().map(|address| self.pin(address));
                return vec![address.unwrap_or_else(|| self.conversations.active())];
            }
            // A message whose confirmation was lost, or a very old one, could be about any.
            None if is_reply => self.conversations.all_open().iter().map(Address::from).collect(),
            None => Vec::from_iter(self.in_view(source).await),
        };
        let mut candidates = vec![self.conversations.active()];
        for other in others {
            if other != candidates[0] {
                candidates.push(other);
            }
        }
        candidates
    }

    /// What the user had in front of them as they wrote, whatever has been sent since.
    async fn in_view(&self, source: Source) -> Option<Address> {
        let latest = self
            .outbox
            .find(source.chat, MessageQuery::AboutProjectBefore(source.message))
            .await?;
        if latest.telegram_id <= self.dispatcher.last_switch(source.chat) {
            return None;
        }
        let address = self.pin(latest.address()?);
        // A tab that was cleared or closed leaves the user in its project.
        let has_left =
            self.conversations.open_at(&address).is_none() && address.project == self.conversations.active().project;
        if has_left { None } else { Some(address) }
    }

    /// Names the conversation that an address leads to now, so that a button pressed later leads there too.
    fn pin(&self, address: Address) -> Address {
        self.conversations
            .open_at(&address)
            .as_ref()
            .map_or(address, Address::from)
    }

    /// Returns false for an ordinary prompt.
    async fn try_as_answer(&self, source: Source, input: &Input, original: Option<StoredMessage>) -> bool {
        let Some(conversation) = input.address.conversation else {
            return false;
        };
        let replied_to = original.and_then(|original| question_in_key(original.key()));
        let is_shown = match replied_to {
            Some(question) => self
                .outbox
                .find(source.chat, MessageQuery::Key(question_key(question)))
                .await
                .is_some(),
            None => false,
        };
        match answers::read(
            &input.text,
            &self.conversations.questions(conversation),
            replied_to,
            is_shown,
        ) {
            Reading::Prompt => return false,
            Reading::Advice(advice) => self.outbox.say(source.chat, &advice),
            Reading::Answer(question) => {
                let response = Response::Text {
                    id: input.id,
                    text: input.text.clone(),
                };
                self.dispatcher
                    .request(source, Request::to(conversation, Action::Answer { question, response }))
                    .await;
            }
        }
        true
    }

    fn labels(&self, candidates: &[Address]) -> Vec<String> {
        let projects: Vec<_> = candidates
            .iter()
            .map(|address| self.conversations.project(&address.project))
            .collect();
        let heading = |address, titles| self.conversations.heading(address, titles);
        let mut labels = Vec::new();
        for (address, project) in candidates.iter().zip(&projects) {
            let has_namesake = projects
                .iter()
                .any(|other| other.id != project.id && other.name() == project.name());
            let own = heading(address, Titles::IfMirrored);
            let is_title_shared = candidates
                .iter()
                .any(|other| other != address && heading(other, Titles::IfMirrored) == own);
            labels.push(match self.conversations.distinction(address, Titles::IfMirrored) {
                Some(distinction) if has_namesake => format!("{} · {distinction}", project.shown),
                None if has_namesake => project.shown.clone(),
                _ if is_title_shared => format!("Run it in {}", heading(address, Titles::Never)),
                _ => format!("Run it in {own}"),
            });
        }
        labels
    }

    fn ask_first(&self, chat: i64, doubt: &str, input: &Input, choices: impl Iterator<Item = (Address, String)>) {
        let mut message = OutgoingMessage::new(self.conversations.words(doubt));
        message.key = format!("confirm/{}", input.id);
        message.is_loud = true;
        message
            .text
            .gap(1)
            .push(Style::quote(), &head_and_tail(&input.text, 500));
        for (address, label) in choices {
            message.buttons.push(Button::new(
                &label,
                &ButtonAction::Send(Input {
                    address,
                    ..input.clone()
                }),
            ));
        }
        message.buttons.push(Button::new("Discard", &ButtonAction::Nothing));
        self.outbox.post(&[chat], &message);
    }
}

fn share_a_project(candidates: &[Address]) -> bool {
    let projects: HashSet<_> = candidates.iter().map(|address| &address.project).collect();
    projects.len() < candidates.len()
}

/// Telegram's menu can send `/project@some_bot`.
fn without_bot_name(text: &str) -> String {
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    match word.split_once('@') {
        Some((command, bot)) if command.starts_with('/') && bot.to_lowercase().ends_with("bot") => {
            format!("{command}{rest}")
        }
        _ => text.to_owned(),
    }
}
