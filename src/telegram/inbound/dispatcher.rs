//! Passing a request to the core, and showing its reply.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::rc::Rc;
use std::time::Duration;

use tokio::task::spawn_local;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::model::{ConversationId, ConversationState, DiffScope, PageRange, PromptSource, SearchPosition, Timing};
use crate::protocol::{
    Action, Choice, Command, DocumentKind, Menu, MenuKind, NewPrompt, Outcome, Purpose, Reply, Request, Target, TurnRef,
};
use crate::telegram::conversations::{Address, Conversations, Titles};
use crate::telegram::outbound::{Button, ButtonAction, Input, Outbox, OutgoingMessage, Typing};
use crate::telegram::render::{Style, Text, from_markdown};

/// A command that waits for an agent must not hold up the button that the agent is waiting for.
const COMMAND_WAIT: Duration = Duration::from_secs(1);

/// The user's message, or the one whose button they pressed.
#[derive(Clone, Copy)]
pub struct Source {
    pub chat: i64,
    pub message: i64,
}

pub struct Dispatcher {
    conversations: Rc<Conversations>,
    outbox: Rc<Outbox>,
    typing: Rc<Typing>,
    /// Ends the requests that were left to finish by themselves.
    stopped: CancellationToken,
    /// Each chat's latest message that led to the active conversation.
    switches: RefCell<HashMap<i64, i64>>,
}

impl Dispatcher {
    pub fn new(
        conversations: Rc<Conversations>,
        outbox: Rc<Outbox>,
        typing: Rc<Typing>,
        stopped: CancellationToken,
    ) -> Self {
        Self {
            conversations,
            outbox,
            typing,
            stopped,
            switches: RefCell::default(),
        }
    }

    pub fn last_switch(&self, chat: i64) -> Option<i64> {
        self.switches.borrow().get(&chat).copied()
    }

    /// Sends what the user wrote, opening its conversation again if that was closed.
    pub async fn send(self: &Rc<Self>, source: Source, input: Input) {
        let action = match input.action() {
            Ok(Action::Command(Command::Quit)) => {
                return self
                    .outbox
                    .say(source.chat, "Only a terminal can be left. `friday stop` ends the core.");
            }
            Ok(action) => action,
            Err(reply) => return self.show(source, Some(input.address), *reply).await,
        };
        let target = match self.conversations.open_at(&input.address) {
            Some(summary) => Target::Conversation(summary.id),
            None if !needs_tab(&action, &input.address) => {
                Target::Project(self.conversations.project(&input.address.project))
            }
            None => {
                let Some(conversation) = self.reopen(source, &input.address).await else {
                    return;
                };
                Target::Conversation(conversation)
            }
        };
        self.request(source, Request::To(target, action)).await;
    }

    /// Gives it a tab beside the others, and leaves the active project alone.
    async fn reopen(&self, source: Source, address: &Address) -> Option<ConversationId> {
        let (request, noun) = match address.conversation {
            Some(conversation) => (Request::to(conversation, Action::Visit), "conversation"),
            None => (
                Request::Open {
                    path: self.conversations.project(&address.project).shown,
                    purpose: Purpose::Visit,
                },
                "project",
            ),
        };
        let reply = self.conversations.ask(request).await;
        let Outcome::Moved { conversation, .. } = reply.outcome else {
            self.outbox.say(
                source.chat,
                &format!("That message was not sent, because its {noun} could not be opened."),
            );
            self.show(source, None, reply).await;
            return None;
        };
        Some(conversation)
    }

    pub async fn request(self: &Rc<Self>, source: Source, request: Request) {
        let may_go_on_alone = match request.action() {
            Some(Action::Command(command)) => !command.may_move(),
            Some(Action::AgentCommand(_)) => true,
            _ => false,
        };
        let subject = self.subject(&request);
        let dispatcher = self.clone();
        let handling = async move {
            let reply = dispatcher.conversations.ask(request).await;
            dispatcher.show(source, subject, reply).await;
        };
        if may_go_on_alone {
            _ = timeout(
                COMMAND_WAIT,
                spawn_local(self.stopped.clone().run_until_cancelled_owned(handling)),
            )
            .await;
        } else {
            handling.await;
        }
    }

    /// Returns whether the question was still open.
    pub async fn answer(&self, chat: i64, answer: Request) -> bool {
        let conversation = answer.conversation();
        let is_taken = self.conversations.ask(answer).await.outcome != Outcome::Failed;
        if let Some(conversation) = conversation {
            self.typing.begin(chat, conversation);
        }
        is_taken
    }

    /// What the reply will be about.
    fn subject(&self, request: &Request) -> Option<Address> {
        match request.subject()? {
            Target::Conversation(id) => self.conversations.open_or_closed(*id).as_ref().map(Address::from),
            Target::Project(project) => Some(Address {
                project: project.id.clone(),
                conversation: None,
            }),
        }
    }

    async fn show(&self, source: Source, subject: Option<Address>, Reply { text, outcome }: Reply) {
        let chat = source.chat;
        let mut message = self.message(subject.clone(), self.conversations.words(&text));
        match outcome {
            Outcome::Moved { conversation, at, .. } => return self.show_move(source, &text, conversation, at).await,
            Outcome::Accepted(turn) => {
                self.typing.begin(chat, turn.conversation);
                message.text = self.conversations.words(self.queue_note(turn));
            }
            Outcome::Document(DocumentKind::Excerpt(conversation)) => {
                return self
                    .post_from(chat, conversation, OutgoingMessage::new(from_markdown(&text)), None)
                    .await;
            }
            Outcome::Exported { conversation, file } => {
                return self.post_from(chat, conversation, message, Some(file)).await;
            }
            Outcome::Document(DocumentKind::Diff) => {
                message.text = Text::styled(Style::listing("diff"), text.trim_end())
            }
            Outcome::NotACommand(NewPrompt { id, text }) => {
                if let Some(address) = subject {
                    let send = ButtonAction::Send(Input {
                        address,
                        id,
                        text,
                        is_literal: true,
                    });
                    message.buttons.push(Button::new("Send it as a prompt", &send));
                }
            }
            Outcome::Menu(Menu { kind, choices }) => {
                message.quotes_others = true;
                message.buttons = choices.into_iter().map(|choice| button(kind, choice)).collect();
            }
            _ => {}
        }
        self.outbox.post(&[chat], &message);
    }

    fn message(&self, subject: Option<Address>, text: Text) -> OutgoingMessage {
        let message = OutgoingMessage::new(text);
        let Some(mut address) = subject else { return message };
        // It may have been deleted, and nothing is kept of such a conversation or sent under its name.
        if address.conversation.is_some_and(|id| !self.conversations.is_open(id)) {
            address.conversation = None;
        }
        let heading = self.conversations.heading(&address, Titles::Always);
        message.about(address, heading)
    }

    async fn show_move(&self, source: Source, text: &str, conversation: ConversationId, at: Option<SearchPosition>) {
        if self.conversations.active().conversation == Some(conversation) {
            self.switches.borrow_mut().insert(source.chat, source.message);
        }
        self.typing.begin(source.chat, conversation);
        let address = self.conversations.open(conversation).as_ref().map(Address::from);
        self.outbox.announce(text, address.clone(), Titles::Always);
        let Some(hit) = at else { return };
        let reply = self
            .conversations
            .ask(Request::Read {
                conversation,
                range: PageRange::From(hit.seq),
            })
            .await;
        if let Outcome::Page(page) = reply.outcome
            && let Some(entry) = page.entries.first()
        {
            self.outbox
                .post(&[source.chat], &self.message(address, from_markdown(&entry.text)));
        }
    }

    fn queue_note(&self, turn: TurnRef) -> &'static str {
        let timing = match turn.source {
            PromptSource::User(id) => self.conversations.timing(turn.conversation, id),
            PromptSource::Priming | PromptSource::Elsewhere => None,
        };
        match self.conversations.open(turn.conversation).map(|summary| summary.state) {
            Some(ConversationState::Waiting) => {
                "Queued behind the running turn. The agent still waits for your answer."
            }
            Some(ConversationState::Starting) => "",
            _ if timing == Some(Timing::InTurn) => "Queued behind the running turn. /steer puts it in at once.",
            _ => "",
        }
    }

    /// Posts text of a conversation that need not be open, under it, so that deleting that takes this too.
    async fn post_from(
        &self,
        chat: i64,
        conversation: ConversationId,
        mut message: OutgoingMessage,
        file: Option<String>,
    ) {
        message.conversation = Some(conversation);
        if let Some(summary) = self.conversations.open_or_closed(conversation) {
            let address = Address::from(&summary);
            let heading = self.conversations.heading(&address, Titles::Always);
            message = message.about(address, heading);
        }
        if let Some(path) = file {
            let source = path.clone();
            match message
                .file(path.rsplit('/').next().unwrap_or(&path), move || {
                    fs::read_to_string(source)
                })
                .await
            {
                Ok(part) => self.outbox.defer(message.writes(&[chat], &[part])),
                Err(error) => self.outbox.say(
                    chat,
                    &format!("Cannot read \"{path}\" to send it: {error}. /export writes it again."),
                ),
            }
        }
        self.outbox.post(&[chat], &message);
    }
}

/// Whether it is worth opening what was closed. Commands about the folder, or about nothing, are not.
fn needs_tab(action: &Action, address: &Address) -> bool {
    match action.command() {
        None => true,
        Some(
            Command::Diff(DiffScope::Uncommitted | DiffScope::Branch)
            | Command::Mirror(_)
            | Command::Worktree(_)
            | Command::New(_),
        ) => false,
        Some(command) if address.conversation.is_some() => !command.is_global(),
        Some(command) => command.needs_agent(),
    }
}

fn button(kind: MenuKind, Choice { label, detail, request }: Choice) -> Button {
    // Earlier conversations are told apart by their dates.
    let is_conversation = request.as_ref().is_some_and(|request| {
        matches!(request, Request::Reopen { at: None, .. }) || matches!(request.action(), Some(Action::Adopt { .. }))
    });
    let label = if is_conversation && kind != MenuKind::Listed {
        format!("{label} · {detail}")
    } else {
        label
    };
    Button::new(&label, &request.map_or(ButtonAction::Nothing, ButtonAction::Request))
}
