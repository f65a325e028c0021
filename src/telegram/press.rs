//! Button presses. One counts only if it names a button that this chat's message still has.

use crate::model::MessageId;
use crate::protocol::command;
use std::rc::Rc;

use super::Bridge;
use super::message::Action;
use super::message::NEXT_PAGE;
use crate::protocol::Outcome;
use crate::protocol::Request;
use crate::store::telegram::Change;
use crate::store::telegram::Draft;

const STALE: &str = "This button is stale, so nothing was done.";

impl Bridge {
    pub(super) async fn press(self: &Rc<Self>, chat: i64, message: i64, press: &str, data: &str) {
        let acknowledge = |text: &'static str| {
            let (bridge, press) = (self.clone(), press.to_owned());
            tokio::task::spawn_local(async move {
                if let Some(api) = bridge.api.get() {
                    api.acknowledge(&press, text).await;
                }
            });
        };
        let Some((mut draft, button)) = self.pressed(chat, data) else { return acknowledge(STALE) };
        if button == NEXT_PAGE {
            draft.content.page += 1;
            self.queue(vec![Change::Post(draft)]);
            return acknowledge("");
        }
        let button = button.parse().ok().and_then(|index: usize| draft.content.buttons.get(index));
        let Some((label, action)) = button.and_then(|button| Some((&button.label, button.action()?))) else {
            return acknowledge(STALE);
        };
        let used = Change::Post(Draft { content: draft.content.settled(&format!("→ {label}")), ..draft.clone() });
        match action {
            // The hub knows whether the question is open, and its decision takes the buttons away.
            Action::Request(answer @ Request::Answer { .. }) => {
                let project = answer.project().cloned();
                let is_stale = self.client.ask(answer).await.outcome == Outcome::Failed;
                acknowledge(if is_stale { STALE } else { "" });
                project.iter().for_each(|project| self.await_answer(chat, project));
            }
            Action::Reveal { project, question } => {
                let open = self
                    .hub
                    .tab(&project)
                    .and_then(|tab| Some((tab.questions.iter().find(|it| it.id == question)?.clone(), tab)));
                acknowledge(if open.is_some() { "" } else { STALE });
                self.queue(vec![used]);
                open.iter().for_each(|(question, tab)| self.reveal(chat, tab, question));
            }
            // A prompt's id keeps it from running twice, so it goes first and a crash cannot lose it.
            Action::Send { project, id, text } if command::parse(&text).command().is_none() => {
                acknowledge("");
                self.send(chat, message, &project, id, text).await;
                self.queue(vec![used]);
            }
            action => {
                acknowledge("");
                self.commit(vec![used]).await;
                self.outbox.wake();
                match action {
                    Action::Request(request) => self.request(chat, message, request).await,
                    Action::Send { project, id, text } => self.send(chat, message, &project, id, text).await,
                    Action::Reveal { .. } | Action::Nothing => {}
                }
            }
        }
    }

    fn pressed<'a>(&self, chat: i64, data: &'a str) -> Option<(Draft, &'a str)> {
        let (id, button) = data.split_once(':')?;
        let id = MessageId(id.parse().ok()?);
        let message = self.store.read(|db| db.message(chat, id)).ok()??;
        (!message.draft.content.buttons.is_empty()).then_some((message.draft, button))
    }
}
