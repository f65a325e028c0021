//! Matches requests with their replies. The channel to the server is replaced when the server restarts.

use std::collections::{BTreeMap, HashSet};
use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use tokio::time::Instant;

use super::error::ConnectError;
use super::qualifier::Qualifier;
use super::replica::Replica;
use crate::model::{ConversationId, Entry, PhoneFile, ProjectId, Readiness, Seq, Summary};
use crate::protocol::{
    Channel, Event, Greeting, LaunchMode, NumberedRequest, Reply, Request, Resend, ShutdownReason, Snapshot,
};

/// An event for the client to handle. The [`Replica`], which is the client's copy of the server's state, has already
/// been updated for the event.
#[derive(Debug)]
pub enum ConnectionEvent {
    /// The client's copy of the server's state was replaced, so the client must read its transcripts again.
    Snapshot {
        previous: Vec<Summary>,
        greeting: Greeting,
    },
    /// A conversation's summary is new or has changed. `previous` is `None` if the conversation has just been opened.
    Summary {
        conversation: ConversationId,
        previous: Option<Box<Summary>>,
    },
    /// A tab was closed. `reason` is set if the tab was closed because the project's folder is missing.
    Closed {
        summary: Box<Summary>,
        reason: Option<String>,
    },
    Active {
        conversation: ConversationId,
        by_you: bool,
    },
    Deleted(ConversationId),
    Health,
    /// The conversation's details or questions have changed.
    Details(ConversationId),
    Entry {
        conversation: ConversationId,
        entry: Entry,
    },
    Append {
        conversation: ConversationId,
        seq: Seq,
        text: String,
    },
    Notice {
        conversation: ConversationId,
        text: String,
    },
    Offer {
        conversation: ConversationId,
        reply: Reply,
    },
    /// A file that a terminal or a script sends to the phones. Only the Telegram bot gets this event.
    File {
        project: ProjectId,
        conversation: Option<ConversationId>,
        file: PhoneFile,
    },
    /// One result of this client's `Inspect` request.
    Inspected {
        conversation: ConversationId,
        readiness: Readiness,
    },
    /// The percentage of the database that this client's search has scanned.
    SearchProgress(u8),
    Reply {
        number: u64,
        request: Box<Request>,
        reply: Reply,
    },
    /// The server is exiting. A client inside the server's process can still read transcripts.
    Shutdown(ShutdownReason),
    /// The connection is lost. The `unanswered` requests will not be sent to the next server.
    Lost {
        unanswered: Vec<Request>,
    },
}

/// A client's connection to the server. While there is no channel to a server, requests are kept. They are sent as soon
/// as a channel is available.
#[derive(Default)]
pub struct Connection {
    channel: Option<Channel>,
    launch_mode: Option<LaunchMode>,
    replica: Replica,
    subscriptions: HashSet<ConversationId>,
    /// Requests that have no reply yet, by number.
    pending: BTreeMap<u64, PendingRequest>,
    last_number: u64,
    /// Translates the ids and paths, if this is a terminal's connection to another machine.
    qualifier: Option<Qualifier>,
}

pub struct PendingRequest {
    pub request: Request,
    pub sent_at: Instant,
}

/// The request number that is used when nobody waits for the reply.
const UNNUMBERED: u64 = 0;

impl Connection {
    /// Makes a connection, and waits for the first snapshot.
    pub async fn start(channel: Channel) -> Result<(Self, Greeting), ConnectError> {
        let mut connection = Self::default();
        connection.attach(channel);
        let ConnectionEvent::Snapshot { greeting, .. } = connection.next().await else {
            return Err(ConnectError::Lost);
        };
        Ok((connection, greeting))
    }

    /// Returns a connection to another machine, whose requests get the numbers above `last_number`.
    pub(super) fn to_host(qualifier: Qualifier, last_number: u64) -> Self {
        Self {
            qualifier: Some(qualifier),
            last_number,
            ..Self::default()
        }
    }

    pub(super) fn qualifier(&self) -> Option<&Qualifier> {
        self.qualifier.as_ref()
    }

    pub(super) fn qualifier_mut(&mut self) -> Option<&mut Qualifier> {
        self.qualifier.as_mut()
    }

    /// Fills the replica from a snapshot that no server has just sent.
    pub(super) fn restore(&mut self, snapshot: Snapshot) {
        self.apply(Event::Snapshot(snapshot.into()));
    }

    pub fn attach(&mut self, channel: Channel) {
        self.channel = Some(channel);
        for conversation in &self.subscriptions {
            self.transmit(UNNUMBERED, Request::Subscribe(*conversation));
        }
        for (number, pending) in &self.pending {
            self.transmit(*number, pending.request.clone());
        }
    }

    pub fn is_attached(&self) -> bool {
        self.channel.is_some()
    }

    /// Returns the launch mode of the last server that this connection reached.
    pub fn launch_mode(&self) -> Option<LaunchMode> {
        self.launch_mode
    }

    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    /// Returns the requests that have no reply yet, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.pending_with_times().map(|pending| &pending.request)
    }

    pub fn pending_with_times(&self) -> impl Iterator<Item = &PendingRequest> {
        self.pending.values()
    }

    pub(super) fn pending_with_numbers(&self) -> impl Iterator<Item = (u64, &Request)> {
        self.pending.iter().map(|(number, pending)| (*number, &pending.request))
    }

    /// Removes and returns the pending requests that `is_wanted` selects. Their replies will be ignored.
    pub(super) fn take_pending(&mut self, is_wanted: impl Fn(&Request) -> bool) -> Vec<(u64, Request)> {
        let taken = self.pending.extract_if(.., |_, pending| is_wanted(&pending.request));
        taken.map(|(number, pending)| (number, pending.request)).collect()
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn is_pending(&self, number: u64) -> bool {
        self.pending.contains_key(&number)
    }

    /// Sends a request without waiting, and returns the number that its reply will have.
    pub fn send(&mut self, request: Request) -> u64 {
        let number = self.next_number();
        self.transmit(number, request.clone());
        let sent_at = Instant::now();
        self.pending.insert(number, PendingRequest { request, sent_at });
        number
    }

    /// Subscribes to a conversation until it is closed. The subscription survives a restart of the server.
    pub fn subscribe(&mut self, conversation: ConversationId) {
        if self.subscriptions.insert(conversation) {
            self.transmit(UNNUMBERED, Request::Subscribe(conversation));
        }
    }

    pub fn unsubscribe(&mut self, conversation: ConversationId) {
        if self.subscriptions.remove(&conversation) {
            self.replica.forget_details(conversation);
            self.transmit(UNNUMBERED, Request::Unsubscribe(conversation));
        }
    }

    pub fn subscriptions(&self) -> &HashSet<ConversationId> {
        &self.subscriptions
    }

    fn transmit(&self, number: u64, mut request: Request) {
        if let Some(channel) = &self.channel {
            if let Some(qualifier) = &self.qualifier {
                qualifier.unqualify(&mut request);
            }
            // A failure to send is ignored here, because `next` reports a lost connection.
            _ = channel.requests.send(NumberedRequest { number, request });
        }
    }

    /// Waits for the next event. This is safe to cancel.
    pub async fn next(&mut self) -> ConnectionEvent {
        poll_fn(|context| self.poll_next(context)).await
    }

    /// Polls for the next event. Callers that share the connection use this method instead of `next`, because they
    /// cannot keep the connection borrowed while they wait.
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<ConnectionEvent> {
        while let Some(channel) = &mut self.channel {
            let Some(event) = ready!(channel.events.poll_recv(context)) else {
                break;
            };
            if let Some(event) = self.apply(event) {
                return Poll::Ready(event);
            }
        }
        Poll::Ready(self.detach())
    }

    /// Drops the channel, and returns the `Lost` event.
    pub(super) fn detach(&mut self) -> ConnectionEvent {
        self.channel = None;
        let dropped = self.take_pending(|request| request.description().resend == Resend::Never);
        ConnectionEvent::Lost {
            unanswered: dropped.into_iter().map(|(_, request)| request).collect(),
        }
    }

    /// Sends a request, and waits as [`Self::reply_to`] does.
    pub async fn ask(&mut self, request: Request, on_notice: impl FnMut(&str)) -> Option<Reply> {
        let asked = self.send(request);
        self.reply_to(asked, on_notice).await
    }

    /// Waits for the reply to the request with the number `asked`, and calls `on_notice` for each notice. Returns
    /// `None` if the server is no longer connected. This method is safe to cancel.
    pub async fn reply_to(&mut self, asked: u64, mut on_notice: impl FnMut(&str)) -> Option<Reply> {
        loop {
            match self.next().await {
                ConnectionEvent::Reply { number, reply, .. } if number == asked => return Some(reply),
                ConnectionEvent::Notice { text, .. } => on_notice(&text),
                ConnectionEvent::Lost { .. } => return None,
                _ => {}
            }
        }
    }

    fn apply(&mut self, mut event: Event) -> Option<ConnectionEvent> {
        if let Some(qualifier) = &mut self.qualifier {
            qualifier.qualify(&mut event);
        }
        Some(match event {
            Event::Snapshot(snapshot) => {
                let Snapshot {
                    launch_mode,
                    conversations,
                    active,
                    health,
                    greeting,
                    ..
                } = *snapshot;
                self.launch_mode = Some(launch_mode);
                self.subscriptions
                    .retain(|id| conversations.iter().any(|summary| summary.id == *id));
                ConnectionEvent::Snapshot {
                    previous: self.replica.reset(conversations, active, health),
                    greeting,
                }
            }
            Event::Summary(summary) => {
                let conversation = summary.id;
                ConnectionEvent::Summary {
                    conversation,
                    previous: self.replica.put_summary(*summary).map(Box::new),
                }
            }
            Event::Closed { conversation, reason } => {
                self.subscriptions.remove(&conversation);
                ConnectionEvent::Closed {
                    summary: self.replica.remove(conversation)?.into(),
                    reason,
                }
            }
            Event::Active { conversation, by_you } => {
                self.replica.activate(conversation);
                ConnectionEvent::Active { conversation, by_you }
            }
            Event::Deleted(conversation) => ConnectionEvent::Deleted(conversation),
            Event::Health(health) => {
                self.replica.set_health(health);
                ConnectionEvent::Health
            }
            // Ignore events that the server sent before it learned that the subscription had ended.
            Event::Details { conversation, .. } | Event::Question { conversation, .. }
                if !self.subscriptions.contains(&conversation) =>
            {
                return None;
            }
            Event::Question { conversation, question } => {
                self.replica.put_question(conversation, question);
                return None;
            }
            Event::Details { conversation, details } => {
                self.replica.put_details(conversation, *details);
                ConnectionEvent::Details(conversation)
            }
            Event::Entry { conversation, entry } => ConnectionEvent::Entry { conversation, entry },
            Event::Append {
                conversation,
                seq,
                text,
            } => ConnectionEvent::Append {
                conversation,
                seq,
                text,
            },
            Event::Notice { conversation, text } => ConnectionEvent::Notice { conversation, text },
            Event::Offer { conversation, reply } => ConnectionEvent::Offer { conversation, reply },
            Event::Inspected {
                conversation,
                readiness,
            } => ConnectionEvent::Inspected {
                conversation,
                readiness,
            },
            Event::File {
                project,
                conversation,
                file,
            } => ConnectionEvent::File {
                project,
                conversation,
                file,
            },
            Event::SearchProgress(percent) => ConnectionEvent::SearchProgress(percent),
            Event::Reply { number, reply } => ConnectionEvent::Reply {
                number,
                request: self.pending.remove(&number)?.request.into(),
                reply,
            },
            Event::Shutdown(reason) => ConnectionEvent::Shutdown(reason),
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::model::{ConversationState, PromptId, QuestionId, Response};
    use crate::protocol::{Action, Command, NewPrompt};

    fn attach(connection: &mut Connection) -> (mpsc::UnboundedReceiver<NumberedRequest>, mpsc::Sender<Event>) {
        let (requests, received) = mpsc::unbounded_channel();
        let (sender, events) = mpsc::channel(8);
        connection.attach(Channel { requests, events });
        (received, sender)
    }

    #[tokio::test]
    async fn the_next_server_gets_subscriptions_and_prompts_again_but_no_other_command() {
        let id = ConversationId(1);
        let prompt = Request::to(
            id,
            Action::Prompt(NewPrompt {
                id: PromptId(1),
                text: "hello".into(),
            }),
        );
        let mut connection = Connection::default();
        drop(attach(&mut connection));
        connection.subscribe(id);
        connection.send(prompt.clone());
        let refusal = Request::to(
            id,
            Action::Answer {
                question: QuestionId::fresh(),
                response: Response::Text {
                    id: PromptId(2),
                    text: "not that".into(),
                },
            },
        );
        connection.send(refusal.clone());
        connection.send(Request::to(id, Command::Clear));

        let ConnectionEvent::Lost { unanswered } = connection.next().await else {
            panic!("still attached")
        };
        assert_eq!(unanswered, [Request::to(id, Command::Clear)]);
        let (mut received, _events) = attach(&mut connection);
        let resent: Vec<_> = std::iter::from_fn(|| received.try_recv().ok())
            .map(|sent| sent.request)
            .collect();
        assert_eq!(resent, [Request::Subscribe(id), prompt, refusal]);
    }

    #[tokio::test]
    async fn a_conversation_that_takes_anothers_place_keeps_its_tab() {
        let mut connection = Connection::default();
        let (_requests, events) = attach(&mut connection);
        let summary = |id, position| {
            Event::Summary(
                Summary {
                    position,
                    ..Summary::sample(id, "/a", ConversationState::Idle)
                }
                .into(),
            )
        };
        for event in [
            summary(1, 1),
            summary(2, 2),
            summary(3, 1),
            Event::Closed {
                conversation: ConversationId(1),
                reason: None,
            },
        ] {
            events.send(event).await.unwrap();
            connection.next().await;
        }
        let ids: Vec<_> = connection
            .replica()
            .summaries()
            .iter()
            .map(|summary| summary.id.0)
            .collect();
        assert_eq!(ids, [3, 2]);
    }
}
