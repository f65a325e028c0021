//! Passes requests to the server, and shows their replies.

use std::convert::Infallible;
use std::fs;
use std::future::pending;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use tokio::time::timeout;

use super::addressing::Addressing;
use super::arrivals::{self, Arrival, ArrivalKind};
use super::task_prompt;
use super::update::Trigger;
use crate::model::{ConversationId, ConversationState, DiffScope, Ending, PromptSource, Timing};
use crate::protocol::{
    Action, Command, DocumentKind, Flow, Needs, NewPrompt, Outcome, Purpose, Reply, Request, Target, TurnRef,
    slash_word,
};
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::outbound::{
    Button, ButtonAction, HeadingPosition, Input, OutgoingMessage, SharedState, add_changed_files, add_menu,
    file_message,
};
use crate::telegram::render::{Style, Text, from_markdown};

/// The longest time that later messages wait for a slow request to finish. A request is slow if it waits for an agent
/// or a check, for example.
const COMMAND_WAIT: Duration = Duration::from_secs(1);

pub const TOPIC_DELETED: &str = "This topic's conversation has been deleted, so nothing was sent.";

/// A request that may take a long time. [`Dispatcher::run`] handles it concurrently with later messages.
pub struct SlowRequest {
    trigger: Trigger,
    request: Request,
    /// Signals that the request is finished. This sender is dropped when the reply has been shown.
    done: oneshot::Sender<()>,
}

/// Sends requests to the server and shows their replies, for both the router and the handler of button presses.
pub struct Dispatcher<'a> {
    shared: &'a SharedState<'a>,
    addressing: Addressing<'a>,
    slow_requests: mpsc::UnboundedSender<SlowRequest>,
}

impl<'a> Dispatcher<'a> {
    /// Creates a dispatcher. The caller must pass the receiving end of `slow_requests` to [`Self::run`].
    pub fn new(shared: &'a SharedState<'a>, slow_requests: mpsc::UnboundedSender<SlowRequest>) -> Self {
        Self {
            shared,
            addressing: Addressing::new(shared),
            slow_requests,
        }
    }

    /// Handles slow requests concurrently, with no limit on their number.
    pub async fn run(&self, slow_requests: mpsc::UnboundedReceiver<SlowRequest>) -> Infallible {
        let handle = |slow: SlowRequest| async move {
            self.ask_and_show(slow.trigger, slow.request).await;
            drop(slow.done);
        };
        slow_requests.for_each_concurrent(None, handle).await;
        pending().await
    }

    pub fn addressing(&self) -> &Addressing<'a> {
        &self.addressing
    }

    /// Sends the user's prompt or command to the server. If the target conversation is closed, reopens it first.
    pub async fn send(&self, trigger: Trigger, mut input: Input) {
        let mut action = match input.action() {
            Ok(action) => action,
            Err(reply) => return self.show(trigger, Some(input.address), *reply, Vec::new()).await,
        };
        if input.is_for_new_topic
            && let Action::Prompt(prompt) = &action
        {
            let topic = self.shared.topics.at(trigger.place).await;
            input.address.conversation = topic.as_ref().map(|topic| topic.conversation);
            match topic.map(|topic| topic.project) {
                None => action = Command::New(Some(prompt.clone())).into(),
                Some(Some(project)) => input.address.project = project,
                Some(None) => return self.shared.outbox.say(trigger.place, TOPIC_DELETED),
            }
        }
        if action.description().needs == Needs::AgentForPrompt {
            self.addressing.record_prompt(trigger.place.chat, input.address.clone());
        }
        let target = match self.shared.conversations.open_at(&input.address) {
            Some(summary) => Target::Conversation(summary.id),
            None if !needs_tab(&action, &input.address) => {
                Target::Project(self.shared.conversations.project(&input.address.project))
            }
            None => {
                let Some(conversation) = self.reopen(trigger, &input.address).await else {
                    return;
                };
                Target::Conversation(conversation)
            }
        };
        self.request(trigger, Request::To(target, action)).await;
    }

    /// Opens a tab for a closed conversation or project, without changing the active project. If the tab cannot be
    /// opened, tells the user and returns `None`.
    async fn reopen(&self, trigger: Trigger, address: &Address) -> Option<ConversationId> {
        let (request, noun) = match address.conversation {
            Some(conversation) => (Request::to(conversation, Action::Visit), "conversation"),
            None => (
                Request::Open {
                    path: self.shared.conversations.project(&address.project).shown,
                    purpose: Purpose::Visit,
                },
                "project",
            ),
        };
        let reply = self.shared.conversations.ask(request).await;
        let Outcome::Moved { conversation, .. } = reply.outcome else {
            self.shared.outbox.say(
                trigger.place,
                &format!("That message was not sent, because its {noun} could not be opened."),
            );
            self.show(trigger, None, reply, Vec::new()).await;
            return None;
        };
        Some(conversation)
    }

    /// Sends a request and shows its reply. If a slow request takes longer than [`COMMAND_WAIT`], this function returns
    /// early, and the reply is shown later.
    pub async fn request(&self, trigger: Trigger, request: Request) {
        if request.description().flow != Flow::Slow {
            return self.ask_and_show(trigger, request).await;
        }
        let (done, is_done) = oneshot::channel();
        // The receiver lives as long as this dispatcher, so sending cannot fail.
        _ = self
            .slow_requests
            .unbounded_send(SlowRequest { trigger, request, done });
        _ = timeout(COMMAND_WAIT, is_done).await;
    }

    async fn ask_and_show(&self, trigger: Trigger, request: Request) {
        let work = self.shared.askers.while_asking(self.exchange(trigger, request));
        self.shared.topics.while_adopting(trigger.place, work).await;
    }

    async fn exchange(&self, trigger: Trigger, request: Request) {
        let place = trigger.place;
        let subject = self.subject(&request);
        if let Some(conversation) = subject.as_ref().and_then(|subject| subject.conversation) {
            self.shared.askers.record(conversation, place);
        }
        let mut reply = self.shared.conversations.ask(request.clone()).await;
        if request.command() == Some(&Command::Task(None)) {
            let mut question = self.message(subject.clone(), Text::default());
            if task_prompt::compose(self.shared, &mut question, &reply) {
                return self.shared.outbox.reply(place, question);
            }
        }
        let (conversation, kind, has_turn) = match &reply.outcome {
            Outcome::Moved { conversation, turn, .. } => {
                (*conversation, ArrivalKind::of_move(&request), turn.is_some())
            }
            Outcome::Started(conversation) => (*conversation, ArrivalKind::Task, true),
            Outcome::Accepted(turn) => return self.show_acceptance(place, subject, *turn, &request).await,
            _ => return self.show(trigger, subject, reply, follow_ups(&request)).await,
        };
        if let (Some(subject), Some(summary)) = (&subject, self.shared.conversations.open(conversation)) {
            self.addressing
                .record_move(place.chat, subject, Address::from(&summary));
        }
        let arrival = Arrival {
            conversation,
            text: std::mem::take(&mut reply.text),
            kind,
            has_turn,
        };
        arrivals::show(self.shared, &self.addressing, trigger, arrival).await;
        if let Outcome::Moved { at: Some(hit), .. } = reply.outcome {
            arrivals::show_hit(self.shared, place, conversation, hit).await;
        }
    }

    /// Sends the answer to a question. Returns false if the question was no longer open.
    pub async fn answer(&self, trigger: Trigger, answer: Request) -> bool {
        let subject = self.subject(&answer);
        if let Some(conversation) = answer.conversation() {
            self.shared.typing.begin(trigger.place.chat, conversation);
        }
        let reply = self.shared.conversations.ask(answer).await;
        let is_taken = reply.outcome != Outcome::Failed;
        // If the answer's words could mean yes or no, the server asks which is meant.
        if let Outcome::Menu(_) = reply.outcome {
            self.show(trigger, subject, reply, Vec::new()).await;
        }
        is_taken
    }

    /// Returns the project and conversation that the request's reply will be about.
    fn subject(&self, request: &Request) -> Option<Address> {
        match request.subject()? {
            Target::Conversation(id) => self
                .shared
                .conversations
                .open_or_closed(*id)
                .as_ref()
                .map(Address::from),
            Target::Project(project) => Some(Address {
                project: project.id.clone(),
                conversation: None,
            }),
        }
    }

    async fn show(
        &self,
        trigger: Trigger,
        subject: Option<Address>,
        Reply { text, outcome }: Reply,
        follow_ups: Vec<Button>,
    ) {
        let place = trigger.place;
        let mut message = self.message(subject.clone(), self.shared.conversations.words(&text));
        if matches!(
            outcome,
            Outcome::Done | Outcome::Document(_) | Outcome::ChangedFiles { .. }
        ) && !follow_ups.is_empty()
        {
            message.buttons = follow_ups;
            message.keeps_buttons = true;
        }
        match outcome {
            Outcome::Document(DocumentKind::Excerpt(conversation)) => {
                return self
                    .post_from(place, conversation, OutgoingMessage::new(from_markdown(&text)), None)
                    .await;
            }
            Outcome::Exported { conversation, file } => {
                return self.post_from(place, conversation, message, Some(file)).await;
            }
            Outcome::File(file) => self
                .shared
                .outbox
                .reply(place, file_message(self.shared, subject, file)),
            Outcome::ChangedFiles { target, review } => add_changed_files(&mut message, &target, &review),
            Outcome::Document(DocumentKind::Diff) => {
                message.text = Text::styled(Style::listing("diff"), text.trim_end())
            }
            Outcome::Document(DocumentKind::JobOutput) => message.text = Text::styled(Style::listing(""), &text),
            Outcome::NotACommand(NewPrompt { id, text }) => {
                if let Some(address) = subject {
                    let send = ButtonAction::Send(Input {
                        is_literal: true,
                        ..Input::new(address, id, text)
                    });
                    message.buttons.push(Button::new("Send it as a prompt", &send));
                }
            }
            Outcome::Critique { opinion, ending, menu } => {
                let remarks = std::mem::replace(&mut message.text, from_markdown(&opinion));
                if !text.is_empty() {
                    message.text.gap(2).append(&remarks);
                }
                message.heading_position = HeadingPosition::Last;
                message.is_loud = ending != Ending::Cancelled;
                if let Some(menu) = menu {
                    add_menu(&mut message, menu);
                }
            }
            Outcome::Menu(menu) => add_menu(&mut message, menu),
            _ => {}
        }
        self.shared.outbox.reply(place, message);
    }

    fn message(&self, subject: Option<Address>, text: Text) -> OutgoingMessage {
        let message = OutgoingMessage::new(text);
        let Some(mut address) = subject else { return message };
        // A conversation that is not open may have been deleted, and nothing may be stored or sent under the name of a
        // deleted conversation. So if the conversation is not open, name only its project.
        if address
            .conversation
            .is_some_and(|id| !self.shared.conversations.is_open(id))
        {
            address.conversation = None;
        }
        let heading = self.shared.conversations.heading(&address, Titles::IfMirrored);
        message.about(address, heading)
    }

    /// Returns true if Telegram topics are enabled, and `place` is not this conversation's topic.
    async fn is_elsewhere(&self, place: ChatThread, conversation: ConversationId) -> bool {
        self.shared.topics.is_on()
            && self
                .shared
                .topics
                .at(place)
                .await
                .is_none_or(|topic| topic.conversation != conversation)
    }

    /// Tells the user whether their prompt was sent or queued. Says nothing if the agent's answer is about to appear
    /// where the user wrote the prompt.
    async fn show_acceptance(&self, place: ChatThread, subject: Option<Address>, turn: TurnRef, request: &Request) {
        self.shared.typing.begin(place.chat, turn.conversation);
        let mut message = self.message(subject, Text::default());
        let queued = match turn.source {
            PromptSource::User(id)
                if self.shared.conversations.timing(turn.conversation, id) == Some(Timing::InTurn) =>
            {
                Some(id)
            }
            _ => None,
        };
        let summary = self.shared.conversations.open(turn.conversation);
        let pause = summary.as_ref().and_then(|summary| summary.pause);
        let remark = match summary.map(|summary| summary.state) {
            _ if pause.is_some_and(|pause| pause.is_at_limit()) => {
                "Queued. This conversation is paused at a usage limit."
            }
            Some(ConversationState::Waiting) => {
                "Queued behind the running turn. The agent is still waiting for your answer to its question."
            }
            Some(ConversationState::Working) if let Some(prompt) = queued => {
                // The agent's slash commands do not work during a turn.
                let can_steer = request.typed_text().and_then(slash_word).is_none();
                if can_steer && let Some(turn_since) = self.shared.conversations.turn_since(turn.conversation) {
                    let steer = Request::to(turn.conversation, Action::SteerWith { prompt, turn_since });
                    message
                        .buttons
                        .push(Button::new("Steer with it now", &ButtonAction::Request(steer)));
                }
                "Queued behind the running turn."
            }
            _ if self.is_elsewhere(place, turn.conversation).await => {
                "Sent. The answer comes in that conversation's topic."
            }
            _ => "",
        };
        message.text = self.shared.conversations.words(remark);
        self.shared.outbox.reply(place, message);
    }

    /// Posts text from a conversation, which may be closed. The stored message records the conversation's id, so that
    /// deleting the conversation also erases the message.
    async fn post_from(
        &self,
        place: ChatThread,
        conversation: ConversationId,
        mut message: OutgoingMessage,
        file: Option<String>,
    ) {
        message.conversation = Some(conversation);
        message.reply_at(place);
        if let Some(summary) = self.shared.conversations.open_or_closed(conversation) {
            let address = Address::from(&summary);
            let heading = self.shared.conversations.heading(&address, Titles::IfMirrored);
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
                Ok(part) => self.shared.outbox.defer(message.writes(&[place.chat], &[part])),
                Err(error) => self.shared.outbox.say(
                    place,
                    &format!("Cannot read \"{path}\" to send it: {error}. Run /export to create the file again."),
                ),
            }
        }
        self.shared.outbox.reply(place, message);
    }
}

/// Returns true if a closed conversation or project must be opened for this action.
fn needs_tab(action: &Action, address: &Address) -> bool {
    match action.description().needs {
        Needs::Nothing | Needs::Folder => false,
        Needs::Conversation | Needs::Tab | Needs::AnyTab => address.conversation.is_some(),
        Needs::Agent | Needs::AgentForPrompt => true,
    }
}

/// Returns the buttons to show under the reply to `/diff`. Each button shows a different diff, such as the diff of the
/// last turn or of the whole branch.
fn follow_ups(request: &Request) -> Vec<Button> {
    let Request::To(target, Action::Command(Command::Diff(DiffScope::Uncommitted))) = request else {
        return Vec::new();
    };
    let button = |(label, scope)| {
        Button::new(
            label,
            &ButtonAction::Request(Request::To(target.clone(), Command::Diff(scope).into())),
        )
    };
    [
        ("The last turn", DiffScope::Turn(None)),
        ("The whole branch", DiffScope::Branch),
    ]
    .map(button)
    .into()
}
