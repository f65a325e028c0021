//! Handles the messages in the inbox in order, each one once.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use super::answering::{answer_offers, asks_something, try_as_answer};
use super::confirmation::send_or_ask;
use super::destination::{Destination, PromptTarget};
use super::dispatcher::{Dispatcher, TOPIC_DELETED};
use super::inbox::{Inbox, WaitingUpdate};
use super::update::{IncomingMessage, Trigger, UpdateKind};
use super::{destination, joining, task_prompt, uploads, voice, welcome};
use crate::model::Paths;
use crate::protocol::{Action, Command, Outcome, Preparation, Request, is_own_command, parse_input};
use crate::telegram::api::{Api, ChatThread};
use crate::telegram::outbound::{Input, OutgoingMessage, SharedState};
use crate::telegram::render::{Style, Text};
use crate::util::quote;
use crate::util::time::Timestamp;

const STALE_AFTER: Duration = Duration::from_secs(600);

/// What happened to a message before the server restarted.
#[derive(Clone, Copy, PartialEq)]
enum History {
    New,
    /// Friday began to handle the message, and may safely handle it again.
    Begun,
    /// The user must confirm the message. See [`Router::doubtful`].
    Doubtful,
}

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
        let trigger = Trigger {
            place: update.incoming.place(),
            message: update.incoming.message,
        };
        if !update.was_begun {
            let kind = update.incoming.kind.clone();
            tokio::join!(joining::join(self.inbox, &mut update), self.wake_agent(trigger, kind));
        }
        let WaitingUpdate {
            key,
            incoming,
            was_begun,
        } = update;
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
                let history = if self.doubtful.borrow().contains(&key) {
                    History::Doubtful
                } else if was_begun {
                    History::Begun
                } else {
                    History::New
                };
                // A question about a task's prompt applies to one message only. If Friday cannot read that message, the
                // question stays open, so that the user's second try does not go to another conversation.
                let task_questions = task_prompt::waiting_at(self.shared, trigger.place).await;
                match self.handle_message(api, trigger, written, history).await {
                    Ok(()) => task_prompt::close(self.shared, task_questions),
                    Err(error) => {
                        let text = format!("Nothing was sent to the agent. {error:#}");
                        self.shared.outbox.say(trigger.place, &text);
                    }
                }
            }
        }
    }

    async fn destination(&self, trigger: Trigger, written: &IncomingMessage) -> Option<Destination> {
        destination::find(self.shared, self.dispatcher.addressing(), trigger, written).await
    }

    /// Starts the agent that a prompt will go to, while the prompt waits for messages that may continue it. Does nothing
    /// if Friday has to ask the user first. The server starts no agent in a folder that the user has not trusted.
    async fn wake_agent(&self, trigger: Trigger, kind: UpdateKind) {
        let conversations = self.shared.conversations;
        let UpdateKind::Wrote(written) = kind else { return };
        let text = without_bot_name(&written.text);
        if !conversations.is_allowed(trigger.place.chat)
            || is_stale(&written)
            || is_own_command(&text)
            || is_start(&text)
        {
            return;
        }
        let Some(destination) = self.destination(trigger, &written).await else {
            return;
        };
        let request = match (destination.for_prompt, destination.candidates.as_slice()) {
            (PromptTarget::Candidate, [address]) if let Some(summary) = conversations.open_at(address) => {
                Request::to(summary.id, Action::Wake)
            }
            (PromptTarget::NewConversation, _) => Request::Prepare(Preparation::At(
                conversations.project(&conversations.active().project).shown,
            )),
            _ => return,
        };
        conversations.ask(request).await;
    }

    /// Fails if the message's files cannot be downloaded, or if its voice note cannot be transcribed.
    async fn handle_message(
        &self,
        api: &Api,
        trigger: Trigger,
        written: IncomingMessage,
        history: History,
    ) -> anyhow::Result<()> {
        let place = trigger.place;
        if is_start(&written.text) {
            welcome::send(self.shared, place, "Welcome to Friday.");
            return Ok(());
        }
        let Some(destination) = self.destination(trigger, &written).await else {
            self.shared.outbox.say(place, TOPIC_DELETED);
            return Ok(());
        };
        let stored = self.shared.conversations.ask(Request::FindPrompt(written.prompt)).await;
        if let Outcome::Accepted(turn) = stored.outcome {
            // Friday may have stopped after it stored the prompt, but before it adopted the topic.
            if destination.for_prompt != PromptTarget::Candidate {
                self.shared.topics.adopt(place, turn.conversation).await;
            }
            return Ok(());
        }
        let text = self.text_of(api, place, &written).await?;
        let Destination {
            mut candidates,
            original,
            for_prompt,
        } = destination;
        let mut input = Input {
            is_literal: written.voice.is_some(),
            ..Input::new(candidates[0].clone(), written.prompt, text)
        };
        let mut offers = Vec::new();
        if matches!(input.action(), Ok(Action::Prompt(_))) {
            match for_prompt {
                PromptTarget::NewTask => input = Input::new(input.address, input.id, format!("/task {}", input.text)),
                PromptTarget::NewConversation => {
                    input.address = self.shared.conversations.active();
                    input.is_for_new_topic = true;
                    candidates = vec![input.address.clone()];
                    if history != History::New {
                        self.adopt_for_unused_conversation(place).await;
                    }
                }
                PromptTarget::Candidate if written.is_forward => {}
                PromptTarget::Candidate => {
                    if !original.as_ref().is_some_and(asks_something) {
                        offers = answer_offers(self.shared, place.chat, &input, &candidates).await;
                    }
                    if offers.is_empty() && try_as_answer(self.shared, self.dispatcher, trigger, &input, original).await
                    {
                        return Ok(());
                    }
                }
            }
        }
        let doubt = if is_stale(&written) {
            Some("This message is over ten minutes old. Run it?")
        } else if history == History::Doubtful {
            Some("Friday restarted before it finished handling this message. Run it?")
        } else {
            None
        };
        send_or_ask(self.shared, self.dispatcher, trigger, input, candidates, offers, doubt).await;
        Ok(())
    }

    /// Gives the topic to the active conversation, if that conversation has neither a prompt nor a topic. Friday leaves
    /// such a conversation behind if it stops after it opened the conversation, but before it stored the first prompt.
    async fn adopt_for_unused_conversation(&self, place: ChatThread) {
        let SharedState {
            conversations, topics, ..
        } = self.shared;
        if let Some(summary) = conversations.open_at(&conversations.active())
            && summary.title.is_none()
            && summary.queued == 0
            && topics.place_of(place.chat, summary.id).await.thread.is_none()
        {
            topics.adopt(place, summary.id).await;
        }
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
}

fn is_start(text: &str) -> bool {
    text.split_whitespace().next() == Some("/start")
}

fn is_stale(written: &IncomingMessage) -> bool {
    Timestamp(written.date.saturating_mul(1_000_000)).age() > STALE_AFTER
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
