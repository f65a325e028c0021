//! Handling recorded updates in order, each once.

use crate::model::Project;
use crate::model::ProjectId;
use crate::protocol::command;
use crate::protocol::command::Command;
use crate::protocol::command::Line;
use crate::util::text::head_and_tail;
use crate::util::time::Timestamp;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::timeout;

use super::Bridge;
use super::api::Api;
use super::message::Action;
use super::message::Button;
use super::message::OutgoingMessage;
use super::render::Style;
use super::update::Incoming;
use super::update::IncomingMessage;
use super::update::UpdateKind;
use crate::store::telegram::Change;
use crate::store::telegram::Received;

const STALE_AFTER: Duration = Duration::from_secs(600);
const DELIVERY_WAIT: Duration = Duration::from_millis(1500);

impl Bridge {
    pub(super) async fn route(self: &Rc<Self>, api: &Api) -> Infallible {
        // Updates that were waiting behind a command whose outcome a crash has hidden.
        let mut doubtful = Vec::new();
        loop {
            let waiting = self.retry(|store| store.read(|db| db.inbox())).await;
            let Some(first) = waiting.first().filter(|_| !self.hub.is_leaving()) else {
                self.inbox_filled.notified().await;
                continue;
            };
            let Received { key, incoming, was_begun } = match first.was_begun {
                true => first.clone(),
                false => self.join_pieces(first.clone()).await,
            };
            let Incoming { chat, message, act } = incoming;
            match act {
                _ if !self.hub.allowed_users().contains(&chat) => {}
                UpdateKind::Unsupported => {
                    self.say(chat, "Friday takes text, photos and documents. This kind of message is not supported.")
                }
                UpdateKind::Unreadable => {
                    self.say(chat, "That message could not be read. Send it again as plain text.")
                }
                UpdateKind::Pressed { press, data } => self.press(chat, message, &press, &data).await,
                UpdateKind::Wrote(mut written) => {
                    written.text = without_bot_name(&written.text);
                    let command = command::parse(&written.text).command();
                    if was_begun && command.is_some_and(|command| command != Command::Kill) {
                        doubtful = waiting.iter().map(|received| received.key.clone()).collect();
                    }
                    // A restart is all that `/kill` wanted.
                    if !(was_begun && command == Some(Command::Kill)) {
                        self.commit(
                            command.map(|_| Change::Start { key: key.clone(), incoming: None }).into_iter().collect(),
                        )
                        .await;
                        self.message(api, chat, message, written, doubtful.contains(&key)).await;
                    }
                }
            }
            self.commit(vec![Change::Finish { key }]).await;
        }
    }

    async fn message(self: &Rc<Self>, api: &Api, chat: i64, message: i64, written: IncomingMessage, is_doubtful: bool) {
        if written.text.split_whitespace().next() == Some("/start") {
            return self.say(chat, &command::help());
        }
        if self.store.read(|db| db.has_prompt(written.prompt)).unwrap_or(false) {
            return;
        }
        let is_known =
            |id| self.store.read(|db| db.message_by_telegram_id(chat, id)).is_ok_and(|found| found.is_some());
        if written.reply_to.is_some_and(|id| !is_known(id)) {
            _ = timeout(DELIVERY_WAIT, self.outbox.lull()).await;
        }
        let text = match self.with_files(api, &written).await {
            Ok(text) => text,
            Err(error) => return self.say(chat, &format!("Nothing was sent to the agent. {error:#}")),
        };
        let command = command::parse(&text).command();
        let needs_project = command.is_none_or(|command| command.is_about_one_project() && command != Command::Status);
        let mut meant = self.projects_meant(chat, message, written.reply_to);
        if matches!(command::parse(&text), Line::Prompt) && !written.is_forward {
            match self.typed_answer(chat, written.reply_to, &meant[0].id, written.prompt, &text) {
                Some(Ok(answer)) => return self.request(chat, message, answer).await,
                Some(Err(advice)) => return self.say(chat, &advice),
                None => {}
            }
        }
        let is_old = Timestamp(written.date.saturating_mul(1_000_000)).age() > STALE_AFTER;
        if !needs_project {
            meant.truncate(1);
        }
        let doubt = match &meant[..] {
            _ if is_old => "This message is over ten minutes old. Run it?",
            _ if is_doubtful => "Friday restarted while this was on its way. Run it?",
            [project] => return self.send(chat, message, &project.id, written.prompt, text).await,
            _ => "Which project is this for?",
        };
        let choice = |project: &Project| {
            let label = match meant.iter().filter(|other| other.name() == project.name()).count() {
                _ if !needs_project => "Run it".to_owned(),
                1 => format!("Run it in {}", project.name()),
                _ => project.shown.clone(),
            };
            Button::new(&label, &Action::Send { project: project.id.clone(), id: written.prompt, text: text.clone() })
        };
        let buttons = meant.iter().map(choice).chain([Button::new("Discard", &Action::Nothing)]).collect();
        let mut outgoing = OutgoingMessage {
            key: format!("confirm/{}", written.prompt),
            buttons,
            is_loud: true,
            ..OutgoingMessage::new(self.words(doubt))
        };
        outgoing.text.gap(1).push(Style::quote(), &head_and_tail(&text, 500));
        self.post(&[chat], &outgoing);
    }

    /// The projects that a message may be for, likeliest first. More than one means that it is unclear.
    fn projects_meant(&self, chat: i64, message: i64, reply_to: Option<i64>) -> Vec<Project> {
        let active = self.hub.active();
        let others: Vec<ProjectId> = match reply_to {
            Some(original) => match self.store.read(|db| db.message_by_telegram_id(chat, original)).ok().flatten() {
                Some(original) => return vec![self.hub.known_project(&original.draft.project.unwrap_or(active))],
                // A message whose confirmation was lost, or a very old one, could be about any.
                None => self.hub.open_projects(),
            },
            None => {
                // What the user had in front of them as they wrote, whatever has been sent since.
                let latest = self.store.read(|db| db.latest_project(chat, message)).ok().flatten();
                let switched_at = self.switched_at.borrow().get(&chat).copied();
                latest.into_iter().filter(|(id, _)| Some(*id) > switched_at).map(|(_, project)| project).collect()
            }
        };
        let others = others.iter().filter(|project| **project != active);
        [&active].into_iter().chain(others).map(|project| self.hub.known_project(project)).collect()
    }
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
