//! Passing a request to the hub, and showing its reply.

use crate::model::ConversationState;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::Seq;
use crate::protocol::command;
use crate::protocol::command::Command;
use std::rc::Rc;
use std::time::Duration;

use super::Bridge;
use super::message::Action;
use super::message::Button;
use super::message::OutgoingMessage;
use super::render::Style;
use super::render::Text;
use crate::protocol::Choice;
use crate::protocol::Document;
use crate::protocol::Outcome;
use crate::protocol::Purpose;
use crate::protocol::Reply;
use crate::protocol::Request;

/// A command that waits for an agent must not hold up the button that the agent is waiting for.
const COMMAND_WAIT: Duration = Duration::from_secs(1);

impl Bridge {
    /// Sends what the user wrote in `message`, opening its project again if that was closed.
    pub(super) async fn send(
        self: &Rc<Self>,
        chat: i64,
        message: i64,
        project: &ProjectId,
        id: PromptId,
        text: String,
    ) {
        let needs_tab = command::parse(&text).command().is_none_or(Command::needs_agent);
        if needs_tab && self.hub.tab(project).is_none() {
            let visit =
                Request::Open { path: self.hub.known_project(project).shown, purpose: Purpose::Visit, trust: None };
            let reply = self.client.ask(visit.clone()).await;
            if !matches!(reply.outcome, Outcome::Moved { .. }) {
                self.say(chat, "That message was not sent, because its project could not be opened.");
                return self.show(chat, message, &visit, reply).await;
            }
        }
        self.request(chat, message, Request::Input { project: project.clone(), id, text }).await;
    }

    pub(super) async fn request(self: &Rc<Self>, chat: i64, message: i64, request: Request) {
        let may_wait = request.command().is_some_and(|command| !command.moves()) || request.is_agents_command();
        let bridge = self.clone();
        let handling = async move {
            let reply = bridge.client.ask(request.clone()).await;
            bridge.show(chat, message, &request, reply).await;
        };
        if may_wait {
            _ = tokio::time::timeout(COMMAND_WAIT, tokio::task::spawn_local(handling)).await;
        } else {
            handling.await;
        }
    }

    async fn show(&self, chat: i64, message: i64, request: &Request, Reply { text, outcome }: Reply) {
        let project = request.subject().map(|project| self.hub.known_project(project));
        let mut outgoing = OutgoingMessage::new(self.words(&text));
        if let Some(project) = &project {
            outgoing = outgoing.about(project);
            // So that it goes when the conversation is deleted. A menu can be about several.
            if !matches!(outcome, Outcome::Menu(_)) {
                outgoing.conversation = self.hub.conversation_of(&project.id);
            }
        }
        match outcome {
            Outcome::Moved { project, at, .. } => {
                if project == self.hub.active() {
                    self.switched_at.borrow_mut().insert(chat, message);
                }
                self.await_answer(chat, &project);
                self.announce(&text, Some(&project));
                return at.into_iter().for_each(|place| self.show_hit(chat, &project, place.seq));
            }
            Outcome::Accepted(id) => {
                let Some(tab) = request.project().and_then(|project| self.hub.tab(project)) else { return };
                self.await_answer(chat, &tab.project.id);
                let is_behind_a_turn =
                    tab.state != ConversationState::Starting && tab.queue.iter().any(|queued| queued.id == id);
                outgoing.text = self.words(match tab.state {
                    ConversationState::Waiting => {
                        "Queued behind the running turn. The agent still waits for your answer."
                    }
                    _ if is_behind_a_turn => "Queued behind the running turn.",
                    _ => "",
                });
            }
            Outcome::Document(Document::Excerpt) => {
                if let Request::Reopen { conversation, .. } = request {
                    outgoing.conversation = Some(*conversation);
                }
                outgoing.text = Text::default().markdown(&text).clone();
            }
            Outcome::Exported { conversation, file } => {
                outgoing.conversation = Some(conversation);
                self.send_file(chat, &outgoing, &file).await;
            }
            Outcome::NotACommand => {
                if let Request::Input { project, id, text } = request.clone() {
                    outgoing.buttons = vec![Button::new(
                        "Send it as a prompt",
                        &Action::Request(Request::Prompt { project, id, text }),
                    )];
                }
            }
            Outcome::Document(Document::Diff) => {
                outgoing.text = Text::default().push(Style::listing("diff"), text.trim_end()).clone()
            }
            Outcome::Menu(menu) => {
                let button = |Choice { label, detail, request }| {
                    // Conversations are told apart by their dates.
                    let is_dated = matches!(request, Some(Request::Reopen { at: None, .. } | Request::Adopt { .. }));
                    let label = if is_dated { format!("{label} · {detail}") } else { label };
                    Button::new(&label, &request.map_or(Action::Nothing, Action::Request))
                };
                outgoing.buttons = menu.choices.into_iter().map(button).collect();
            }
            _ => {}
        }
        self.post(&[chat], &outgoing);
    }

    fn show_hit(&self, chat: i64, project: &ProjectId, seq: Seq) {
        let conversation = self.hub.conversation_of(project);
        let entries = conversation.and_then(|id| self.store.read(|db| db.entries(id, seq, 1)).ok());
        if let Some(entry) = entries.unwrap_or_default().first() {
            let outgoing =
                OutgoingMessage { conversation, ..OutgoingMessage::new(Text::default().markdown(&entry.text).clone()) };
            self.post(&[chat], &outgoing.about(&self.hub.known_project(project)));
        }
    }

    async fn send_file(&self, chat: i64, outgoing: &OutgoingMessage<'_>, path: &str) {
        match tokio::fs::read_to_string(path).await {
            Ok(content) => {
                let file = outgoing.file(path.rsplit('/').next().unwrap_or(path), &content);
                self.queue(outgoing.changes(&[chat], &[(format!("{}/file", outgoing.key), file)]));
            }
            Err(error) => {
                self.say(chat, &format!("Cannot read \"{path}\" to send it: {error}. /export writes it again."))
            }
        }
    }

    pub(super) fn await_answer(&self, chat: i64, project: &ProjectId) {
        let mut typing = self.typing.borrow_mut();
        typing.retain(|awaited| (awaited.0, &awaited.1) != (chat, project));
        typing.push((chat, project.clone()));
        self.typing_began.notify_one();
    }
}
