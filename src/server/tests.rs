//! Tests the server through an in-memory channel. The configured agent does not exist, so prompts stay in their queues.

use tempfile::TempDir;
use tokio::task::LocalSet;

use super::{ServerSetup, attach_in_memory, start};
use crate::config::Config;
use crate::model::{ConversationId, Paths, PromptId};
use crate::project;
use crate::protocol::*;
use crate::store::Store;

struct Client {
    channel: Channel,
    heard: Vec<Event>,
    last_number: u64,
}

impl Client {
    fn send(&mut self, request: Request) -> u64 {
        self.last_number += 1;
        self.channel
            .requests
            .send(NumberedRequest {
                number: self.last_number,
                request,
            })
            .unwrap();
        self.last_number
    }

    async fn reply_to(&mut self, wanted: u64) -> Reply {
        loop {
            for event in &self.heard {
                if let Event::Reply { number, reply } = event
                    && *number == wanted
                {
                    return reply.clone();
                }
            }
            self.heard.push(self.channel.events.recv().await.unwrap());
        }
    }

    async fn ask(&mut self, request: Request) -> Reply {
        let number = self.send(request);
        self.reply_to(number).await
    }

    async fn moves_to(&mut self, request: Request) -> ConversationId {
        match self.ask(request).await.outcome {
            Outcome::Moved { conversation, .. } => conversation,
            other => panic!("{other:?}"),
        }
    }
}

/// Runs `test` with two clients, and with the conversation that the first client has opened.
fn with_server(test: impl AsyncFnOnce(&mut Client, &mut Client, ConversationId)) {
    let dir = TempDir::new().unwrap();
    let home = dir.path().to_owned();
    let paths = Paths {
        config: home.clone(),
        state: home.clone(),
        data: home.clone(),
        home,
    };
    let info = ClientInfo {
        abilities: Abilities::TERMINAL,
        agent: "/no/such/agent".parse().ok(),
        ..ClientInfo::default()
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    LocalSet::new().block_on(&runtime, async {
        let default_dir = project::at(dir.path()).unwrap();
        let open = Request::switch(&default_dir.shown);
        let setup = ServerSetup {
            store: Store::open(&paths.database()).unwrap(),
            paths,
            config: Config::default(),
            launch_mode: LaunchMode::OnDemand,
            default_dir,
            own: info.clone(),
            token_reloads: tokio::sync::mpsc::unbounded_channel().0,
        };
        let server = start(setup).await.unwrap();
        let attach = || Client {
            channel: attach_in_memory(&server, info.clone()),
            heard: Vec::new(),
            last_number: 0,
        };
        let mut first = attach();
        let id = first.moves_to(open).await;
        test(&mut first, &mut attach(), id).await;
    });
}

fn prompt(conversation: ConversationId, id: i64) -> Request {
    Request::to(
        conversation,
        Action::Prompt(NewPrompt {
            id: PromptId(id),
            text: format!("prompt {id}"),
        }),
    )
}

async fn queue_of(client: &mut Client, conversation: ConversationId) -> String {
    client
        .ask(Request::to(conversation, Command::Queue(QueueCommand::Show)))
        .await
        .text
        .replace(" (paused)", "")
}

#[test]
fn requests_for_one_conversation_keep_their_order_and_a_repeated_prompt_is_queued_once() {
    with_server(async |client, _, id| {
        for number in [3, 1, 3, 2] {
            client.send(prompt(id, number));
        }
        assert_eq!(
            queue_of(client, id).await,
            "Queued:\n1. prompt 3\n2. prompt 1\n3. prompt 2"
        );
    });
}

#[test]
fn a_cancel_passes_a_prompt_that_is_being_stored() {
    with_server(async |client, _, id| {
        let sent = client.send(prompt(id, 1));
        let cancelled = client.send(Request::to(id, Command::Cancel));
        client.reply_to(sent).await;
        let numbers = client.heard.iter().filter_map(|event| {
            if let Event::Reply { number, .. } = event {
                Some(*number)
            } else {
                None
            }
        });
        assert!(numbers.collect::<Vec<_>>().ends_with(&[cancelled, sent]));
    });
}

#[test]
fn only_subscribers_hear_more_than_summaries() {
    with_server(async |subscriber, other, id| {
        subscriber.ask(Request::Subscribe(id)).await;
        subscriber.ask(prompt(id, 1)).await;
        other.ask(Request::View(None)).await;
        let is_detail = |event: &Event| {
            matches!(
                event,
                Event::Details { .. } | Event::Question { .. } | Event::Entry { .. }
            )
        };
        assert!(
            subscriber
                .heard
                .iter()
                .any(|event| matches!(event, Event::Details { details, .. } if details.queue.len() == 1))
        );
        assert!(
            other
                .heard
                .iter()
                .any(|event| matches!(event, Event::Summary(summary) if summary.queued == 1))
        );
        assert!(!other.heard.iter().any(is_detail));
    });
}

#[test]
fn closing_the_current_conversation_goes_to_the_one_used_before_it() {
    with_server(async |client, _, first| {
        let second = client.moves_to(Request::to(first, Command::New(None))).await;
        let third = client.moves_to(Request::to(first, Command::New(None))).await;
        client.ask(Request::to(first, Action::Focus)).await;
        client.ask(Request::to(second, Action::Focus)).await;
        assert_eq!(client.moves_to(Request::to(second, Command::Close)).await, first);
        assert_eq!(
            client.ask(Request::to(third, Command::Close)).await.outcome,
            Outcome::Done
        );
        assert!(![first, second, third].contains(&client.moves_to(Request::to(first, Command::Close)).await));
    });
}

#[test]
fn a_late_prompt_for_a_cleared_conversation_never_reaches_its_successor() {
    with_server(async |client, other, old| {
        let new = client.moves_to(Request::to(old, Command::Clear)).await;
        other.ask(prompt(old, 1)).await;
        assert_eq!(queue_of(client, new).await, "The queue is empty.");
        assert_eq!(queue_of(client, old).await, "Queued:\n1. prompt 1");
    });
}

#[test]
fn a_client_stops_only_its_own_search() {
    with_server(async |first, second, id| {
        let search = || Request::to(id, Command::Search("word".to_owned()));
        for stop in [Request::StopSearch, Request::to(id, Command::Cancel)] {
            // The search runs on another thread, and can end before the server has read the request to stop it.
            let mut was_stopped = false;
            for _ in 0..20 {
                let own = first.send(search());
                let other = second.send(search());
                first.send(stop.clone());
                was_stopped |= first.reply_to(own).await.text.contains("was stopped");
                assert!(second.reply_to(other).await.text.contains("Nothing found"));
            }
            assert!(was_stopped);
        }
        assert!(first.ask(search()).await.text.contains("Nothing found"));
    });
}
