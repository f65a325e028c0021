//! Handles the messages in the inbox in order, each one once.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::timeout;

use super::addressing::share_a_project;
use super::answers::{Reading, RepliedTo};
use super::dispatcher::{Dispatcher, Trigger};
use super::inbox::{Inbox, WaitingUpdate};
use super::update::{IncomingMessage, UpdateKind};
use super::{answers, joining, uploads, voice};
use crate::model::{Paths, Response};
use crate::protocol::{Action, Command, Needs, Outcome, Request, help_text, parse_input};
use crate::store::telegram::MessageQuery;
use crate::store::telegram::topics::Topic;
use crate::telegram::api::{Api, ChatThread};
use crate::telegram::conversations::Address;
use crate::telegram::outbound::{
    Button, ButtonAction, CHOICE_KEY, Input, OutgoingMessage, SharedState, StoredMessage, question_in_key, question_key,
};
use crate::telegram::render::{Style, Text};
use crate::util::quote;
use crate::util::text::head_and_tail;
use crate::util::time::Timestamp;

const STALE_AFTER: Duration = Duration::from_secs(600);
const DELIVERY_WAIT: Duration = Duration::from_millis(1500);

pub struct Router<'a> {
    shared: &'a SharedState<'a>,
    inbox: &'a Inbox<'a>,
    dispatcher: &'a Dispatcher<'a>,
    paths: &'a Paths,
    /// The keys of the updates that the user must confirm before Friday runs them. These updates are a command that a
    /// crash interrupted, whose outcome is unknown, and the updates that were queued after that command.
    doubtful: RefCell<Vec<String>>,
}

impl<'a> Router<'a> {
    pub fn new(
        shared: &'a SharedState<'a>,
        inbox: &'a Inbox<'a>,
        dispatcher: &'a Dispatcher<'a>,
        paths: &'a Paths,
    ) -> Self {
        Self {
            shared,
            inbox,
            dispatcher,
            paths,
            doubtful: RefCell::default(),
        }
    }

    /// Handles messages as they arrive. A message is handled only after earlier button presses, because a press can
    /// change which conversation receives the message.
    pub async fn run(&self, api: &Api) -> Infallible {
        loop {
            let mut changes = self.inbox.watch();
            let waiting = self.inbox.waiting().await;
            match waiting.first() {
                Some(first) if !first.is_press() && !self.shared.conversations.is_server_stopping() => {
                    self.handle(api, first.clone(), &waiting).await;
                    self.inbox.finish(first.key.clone()).await;
                }
                _ => _ = changes.changed().await,
            }
        }
    }

    async fn handle(&self, api: &Api, mut update: WaitingUpdate, waiting: &[WaitingUpdate]) {
        if !update.was_begun {
            joining::join(self.inbox, &mut update).await;
        }
        let WaitingUpdate {
            key,
            incoming,
            was_begun,
        } = update;
        let trigger = Trigger {
            place: incoming.place(),
            message: incoming.message,
        };
        match incoming.kind {
            _ if !self.shared.conversations.is_allowed(incoming.chat) => {}
            UpdateKind::Unsupported => {
                self.shared.outbox.say(
                    trigger.place,
                    "Friday accepts text, photos, documents and voice notes. This kind of message is not supported.",
                );
            }
            UpdateKind::Unreadable => self.shared.outbox.say(
                trigger.place,
                "That message could not be read. Send it again as plain text.",
            ),
            UpdateKind::Pressed { .. } => {}
            UpdateKind::Wrote(mut written) => {
                written.text = without_bot_name(&written.text);
                match parse_input(&written.text, written.prompt) {
                    // This `/kill` began before the server restarted, so it has already taken effect. Do not run it
                    // again.
                    Ok(Action::Command(Command::Kill)) if was_begun => return,
                    Ok(Action::Command(_)) if was_begun => {
                        self.doubtful
                            .replace(waiting.iter().map(|update| update.key.clone()).collect());
                    }
                    Ok(Action::Command(_)) => self.inbox.begin(key.clone()).await,
                    _ => {}
                }
                let is_doubtful = self.doubtful.borrow().contains(&key);
                self.handle_message(api, trigger, written, is_doubtful).await;
            }
        }
    }

    async fn handle_message(&self, api: &Api, trigger: Trigger, written: IncomingMessage, is_doubtful: bool) {
        let place = trigger.place;
        if written.text.split_whitespace().next() == Some("/start") {
            return self.shared.outbox.say(place, &help_text());
        }
        if let Outcome::Accepted(_) = self
            .shared
            .conversations
            .ask(Request::FindPrompt(written.prompt))
            .await
            .outcome
        {
            return;
        }
        let topic = self.shared.topics.at(place).await;
        // Telegram marks every message in a topic as a reply to the topic's first message. Ignore such a reply, because
        // the user did not choose to reply to that message.
        let reply_to = written
            .reply_to
            .filter(|original| topic.is_none() || Some(*original) != place.thread);
        let original = self.original(place.chat, reply_to).await;
        let text = match self.text_of(api, place, &written).await {
            Ok(text) => text,
            Err(error) => {
                return self
                    .shared
                    .outbox
                    .say(place, &format!("Nothing was sent to the agent. {error:#}"));
            }
        };
        let addressing = self.dispatcher.addressing();
        let mut candidates = match topic {
            Some(Topic {
                project: Some(project),
                conversation,
                ..
            }) => vec![Address {
                project,
                conversation: Some(conversation),
            }],
            Some(_) => {
                return self.shared.outbox.say(
                    place,
                    "This topic's conversation has been deleted, so nothing was sent.",
                );
            }
            None => {
                addressing
                    .candidates(place.chat, trigger.message, reply_to.is_some(), original.as_ref())
                    .await
            }
        };
        let input = Input {
            address: candidates[0].clone(),
            id: written.prompt,
            text,
            is_literal: written.voice.is_some(),
        };
        let action = input.action();
        if matches!(action, Ok(Action::Prompt(_)))
            && !written.is_forward
            && self.try_as_answer(trigger, &input, original).await
        {
            return;
        }
        let needs_conversation = match &action {
            Ok(action) => !matches!(action.description().needs, Needs::Nothing | Needs::AnyTab),
            Err(reply) => reply.outcome != Outcome::Failed,
        };
        if !needs_conversation {
            candidates.truncate(1);
        }
        let doubt = if Timestamp(written.date.saturating_mul(1_000_000)).age() > STALE_AFTER {
            "This message is over ten minutes old. Run it?"
        } else if is_doubtful {
            "Friday restarted before it finished handling this message. Run it?"
        } else if candidates.len() == 1 {
            return self.dispatcher.send(trigger, input).await;
        } else if share_a_project(&candidates) {
            "Which conversation is this for?"
        } else {
            "Which project is this for?"
        };
        let labels = if needs_conversation {
            addressing.labels(&candidates)
        } else {
            vec!["Run it".to_owned()]
        };
        self.ask_first(place, doubt, &input, candidates.into_iter().zip(labels));
    }

    async fn text_of(&self, api: &Api, place: ChatThread, written: &IncomingMessage) -> anyhow::Result<String> {
        let text = uploads::text_with_files(api, &self.paths.uploads(), written).await?;
        let Some(voice_note) = &written.voice else {
            return Ok(text);
        };
        let spoken = voice::transcribe(api, self.paths, voice_note).await?;
        self.shared
            .outbox
            .reply(place, OutgoingMessage::new(Text::styled(Style::quote(), &spoken)));
        Ok(match text.trim_start_matches('/') {
            caption if written.is_forward => format!("{caption}\n{}", quote::block_quote(&spoken)),
            caption => quote::append(caption, &spoken),
        })
    }

    /// Returns the bot's message that the user replied to. If that message is not in the database, waits briefly for
    /// the messages that are being sent to be stored, and then searches again.
    async fn original(&self, chat: i64, reply_to: Option<i64>) -> Option<StoredMessage> {
        let query = MessageQuery::TelegramId(reply_to?);
        if let Some(original) = self.shared.outbox.find(chat, query.clone()).await {
            return Some(original);
        }
        _ = timeout(DELIVERY_WAIT, self.shared.outbox.wait_for_calls()).await;
        self.shared.outbox.find(chat, query).await
    }

    /// Tries to handle the user's message as an answer to an open question. Returns false if the message is an ordinary
    /// prompt, which the caller must then send.
    async fn try_as_answer(&self, trigger: Trigger, input: &Input, original: Option<StoredMessage>) -> bool {
        if original
            .as_ref()
            .is_some_and(|original| original.key().starts_with(CHOICE_KEY))
        {
            self.shared.outbox.say(
                trigger.place,
                "Nothing was sent. Press one of the buttons to answer that question.",
            );
            return true;
        }
        let Some(conversation) = input.address.conversation else {
            return false;
        };
        let replied_to = match original.and_then(|original| question_in_key(original.key())) {
            None => RepliedTo::Nothing,
            Some(question) => {
                let query = MessageQuery::Key(question_key(question));
                let is_shown = self.shared.outbox.find(trigger.place.chat, query).await.is_some();
                if is_shown && !input.is_literal {
                    RepliedTo::Question(question)
                } else {
                    RepliedTo::QuestionWithoutOptions(question)
                }
            }
        };
        match answers::read(
            &input.text,
            &self.shared.conversations.questions(conversation),
            replied_to,
        ) {
            Reading::Prompt => return false,
            Reading::Advice(advice) => self.shared.outbox.say(trigger.place, &advice),
            Reading::Answer(question) => {
                let response = Response::Text {
                    id: input.id,
                    text: input.text.clone(),
                };
                self.dispatcher
                    .request(
                        trigger,
                        Request::to(conversation, Action::Answer { question, response }),
                    )
                    .await;
            }
        }
        true
    }

    fn ask_first(
        &self,
        place: ChatThread,
        doubt: &str,
        input: &Input,
        choices: impl Iterator<Item = (Address, String)>,
    ) {
        let mut message = OutgoingMessage::new(self.shared.conversations.words(doubt));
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
        self.shared.outbox.reply(place, message);
    }
}

/// Removes the bot's name from a command such as `/project@some_bot`, which Telegram's menu can send.
fn without_bot_name(text: &str) -> String {
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    match word.split_once('@') {
        Some((command, bot)) if command.starts_with('/') && bot.to_lowercase().ends_with("bot") => {
            format!("{command}{rest}")
        }
        _ => text.to_owned(),
    }
}
