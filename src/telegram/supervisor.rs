//! Starts the bridge's parts, and starts them again when the token changes.

use std::rc::Rc;

use anyhow::Result;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::api::Api;
use super::conversations::Conversations;
use super::inbound::{Dispatcher, Inbox, Poller, Presses, Router, uploads};
use super::outbound::{Mirror, Outbox, PendingChanges, QuestionMessages, Sender, Topics, Typing};
use super::status::Status;
use super::tables::Tables;
use super::token::Token;
use crate::client::{ConnectionEvent, SharedConnection};
use crate::config::Config;
use crate::model::Paths;
use crate::protocol::{Channel, Request, TokenState};
use crate::store::telegram::TelegramWrite;
use crate::store::{Store, Write};
use crate::util::process::off_thread;

type TokenReloads = mpsc::UnboundedReceiver<oneshot::Sender<TokenState>>;

/// Runs a bridge whenever there is a token. Returns when the core leaves.
pub async fn supervise(attach: impl Fn() -> Channel + 'static, mut reloads: TokenReloads, store: Store, paths: Paths) {
    let mut asked: Option<oneshot::Sender<TokenState>> = None;
    loop {
        let token = load_token(&paths).await.transpose();
        if let Some(asked) = asked.take() {
            _ = asked.send(if token.is_some() {
                TokenState::New
            } else {
                TokenState::Missing
            });
        }
        let Some(token) = token else {
            forget_cursors(&store).await;
            let Some(next) = reloads.recv().await else { return };
            asked = Some(next);
            continue;
        };
        let connection = SharedConnection::new(attach());
        let status = Rc::new(Status::new(connection.clone()));
        let outcome = match token {
            Ok(token) => tokio::select! {
                outcome = run(&connection, &status, &store, &paths, &token) => outcome,
                Some(next) = other_token(&token, &mut reloads, &paths) => {
                    asked = Some(next);
                    continue;
                }
            },
            Err(error) => Err(error),
        };
        let Err(error) = outcome else { return };
        status.report_off(&error);
        connection.send(Request::SetCanAnswer(false));
        tokio::select! {
            Some(next) = reloads.recv() => asked = Some(next),
            () = core_left(&connection) => return,
        }
    }
}

async fn load_token(paths: &Paths) -> Result<Option<Token>> {
    let paths = paths.clone();
    off_thread(move || Token::load(&paths)).await?
}

/// Answers reloads until one finds that the token has changed, and returns that one.
async fn other_token(token: &Token, reloads: &mut TokenReloads, paths: &Paths) -> Option<oneshot::Sender<TokenState>> {
    loop {
        let asked = reloads.recv().await?;
        if load_token(paths).await.ok().flatten().as_ref() != Some(token) {
            return Some(asked);
        }
        _ = asked.send(TokenState::Unchanged);
    }
}

/// What happens while there is no bridge is not for a later one to catch up on.
async fn forget_cursors(store: &Store) {
    let cursors = store.view(|view| crate::store::telegram::cursors(view.db)).await;
    if cursors.is_ok_and(|cursors| !cursors.is_empty()) {
        store.defer(vec![Write::Telegram(TelegramWrite::ForgetCursors)]);
    }
}

async fn core_left(connection: &SharedConnection) {
    while !matches!(
        connection.next().await,
        ConnectionEvent::Shutdown(_) | ConnectionEvent::Lost { .. }
    ) {}
}

/// Returns when the core leaves, or with the reason why the bridge cannot start.
async fn run(
    connection: &SharedConnection,
    status: &Rc<Status>,
    store: &Store,
    paths: &Paths,
    token: &Token,
) -> Result<()> {
    let tables = Tables::new(store.clone(), status.clone());
    tables.defer(vec![TelegramWrite::Begin {
        bot: token.bot().to_owned(),
    }]);
    let conversations = Rc::new(Conversations::new(connection.clone(), &paths.home));
    let outbox = Rc::new(Outbox::new(tables.clone(), conversations.clone()));
    let topics = Rc::new(Topics::new(tables.clone(), conversations.clone()));
    let typing = Rc::new(Typing::new(conversations.clone(), topics.clone()));
    let questions = Rc::new(QuestionMessages::new(conversations.clone(), outbox.clone()));
    let changes = PendingChanges::new(conversations.clone());
    let mirror = Mirror::new(conversations.clone(), outbox.clone(), questions.clone(), typing.clone());
    let sender = Sender::new(outbox.clone(), conversations.clone(), topics.clone(), status.clone());
    let inbox = Rc::new(Inbox::new(tables.clone()));
    // Tasks that outlived this bridge would keep its connection open.
    let stopped = CancellationToken::new();
    let _stop_tasks = stopped.clone().drop_guard();

    let listening = async {
        loop {
            let event = conversations.next_event().await;
            match event {
                ConnectionEvent::Lost { .. } => return,
                ConnectionEvent::Snapshot { .. } | ConnectionEvent::Health | ConnectionEvent::Deleted(_) => {
                    outbox.wake()
                }
                // Its topic may need another name.
                ConnectionEvent::Summary {
                    conversation,
                    previous: Some(ref previous),
                } if conversations
                    .open(conversation)
                    .is_some_and(|now| now.title != previous.title || now.is_mirrored != previous.is_mirrored) =>
                {
                    outbox.wake()
                }
                _ => {}
            }
            changes.record(event);
        }
    };
    let mirroring = async {
        mirror.run(&tables, &changes).await;
        sender.close().await;
    };
    let online = async {
        let api = Rc::new(connect(token.clone(), paths.clone()).await?);
        conversations.wait_for_snapshot().await;
        let poller = Poller::new(
            token.bot(),
            conversations.clone(),
            inbox.clone(),
            outbox.clone(),
            topics.clone(),
            status.clone(),
        );
        let dispatcher = Rc::new(Dispatcher::new(
            conversations.clone(),
            outbox.clone(),
            typing.clone(),
            topics.clone(),
            stopped,
        ));
        let presses = Presses::new(
            api.clone(),
            conversations.clone(),
            outbox.clone(),
            questions,
            dispatcher.clone(),
        );
        let router = Router::new(
            conversations.clone(),
            inbox.clone(),
            outbox.clone(),
            topics.clone(),
            dispatcher,
            paths.clone(),
        );
        let (never, ..) = tokio::join!(
            poller.run(&api),
            router.run(&api),
            presses.run(&inbox),
            sender.run(&api),
            typing.run(&api)
        );
        match never {}
    };
    tokio::select! {
        biased;
        () = listening => Ok(()),
        () = mirroring => Ok(()),
        failure = online => failure,
    }
}

async fn connect(token: Token, paths: Paths) -> Result<Api> {
    off_thread(move || {
        uploads::prune(&paths.uploads());
        Api::new(token, &Config::load(&paths)?.telegram.api_url)
    })
    .await?
}
