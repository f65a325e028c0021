//! Button presses. One counts only if it names a button that this chat's message still has.

use std::rc::Rc;

use tokio::task::spawn_local;

use super::dispatcher::{Dispatcher, Source};
use crate::model::MessageId;
use crate::protocol::Action;
use crate::store::telegram::MessageQuery;
use crate::telegram::api::Api;
use crate::telegram::conversations::Conversations;
use crate::telegram::outbound::{ButtonAction, NEXT_PAGE, Outbox, QuestionMessages, StoredMessage};

const STALE: &str = "This button is stale, so nothing was done.";

pub struct Presses {
    api: Rc<Api>,
    conversations: Rc<Conversations>,
    outbox: Rc<Outbox>,
    questions: Rc<QuestionMessages>,
    dispatcher: Rc<Dispatcher>,
}

impl Presses {
    pub fn new(
        api: Rc<Api>,
        conversations: Rc<Conversations>,
        outbox: Rc<Outbox>,
        questions: Rc<QuestionMessages>,
        dispatcher: Rc<Dispatcher>,
    ) -> Self {
        Self {
            api,
            conversations,
            outbox,
            questions,
            dispatcher,
        }
    }

    pub async fn handle(&self, source: Source, press: &str, data: &str) {
        let Some((mut message, button)) = self.pressed(source.chat, data).await else {
            return self.acknowledge(press, STALE);
        };
        if button == NEXT_PAGE {
            message.content.page += 1;
            self.outbox.defer(vec![message.into_edit()]);
            return self.acknowledge(press, "");
        }
        let button = button
            .parse()
            .ok()
            .and_then(|index: usize| message.content.buttons.get(index));
        let Some((verdict, action)) =
            button.and_then(|button| Some((format!("→ {}", button.label()), button.action()?)))
        else {
            return self.acknowledge(press, STALE);
        };
        message.content.settle(&verdict);
        let mark_used = message.into_edit();
        match action {
            // The core knows whether the question is open, and its decision takes the buttons away.
            ButtonAction::Request(answer) if matches!(answer.action(), Some(Action::Answer { .. })) => {
                let is_taken = self.dispatcher.answer(source.chat, answer).await;
                self.acknowledge(press, if is_taken { "" } else { STALE });
            }
            ButtonAction::Reveal { question } => {
                self.acknowledge(
                    press,
                    if self.conversations.asking(question).is_some() {
                        ""
                    } else {
                        STALE
                    },
                );
                self.outbox.defer(vec![mark_used]);
                self.questions.reveal(source.chat, question).await;
            }
            // A prompt's id keeps it from running twice, so it goes first and a crash cannot lose it.
            ButtonAction::Send(input) if !matches!(input.action(), Ok(Action::Command(_))) => {
                self.acknowledge(press, "");
                self.dispatcher.send(source, input).await;
                self.outbox.defer(vec![mark_used]);
            }
            action => {
                self.acknowledge(press, "");
                self.outbox.commit(mark_used).await;
                match action {
                    ButtonAction::Request(request) => self.dispatcher.request(source, request).await,
                    ButtonAction::Send(input) => self.dispatcher.send(source, input).await,
                    ButtonAction::Reveal { .. } | ButtonAction::Nothing => {}
                }
            }
        }
    }

    /// The message, and what names the button in it.
    async fn pressed<'a>(&self, chat: i64, data: &'a str) -> Option<(StoredMessage, &'a str)> {
        let (id, button) = data.split_once(':')?;
        let message = self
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
