//! Starts the Telegram bot's tasks, and starts them again when the token changes.

use anyhow::Result;
use tokio::sync::{mpsc, oneshot};

use super::api::Api;
use super::conversations::{Address, Conversations};
use super::inbound;
use super::outbound::{Mirror, Sender, SharedState, send_to_all};
use super::status::Status;
use super::token::Token;
use crate::client::{ConnectionEvent, SharedConnection};
use crate::config::Config;
use crate::model::{PHONE_FILE_PATIENCE, Paths};
use crate::protocol::{Channel, Request, TokenState};
use crate::store::telegram::TelegramWrite;
use crate::store::{Store, Write};
use crate::util::files::remove_old_files;
use crate::util::process::off_thread;

/// A channel of the server's requests to reload the bot token. Each request is a oneshot sender for the result.
type TokenReloads = mpsc::UnboundedReceiver<oneshot::Sender<TokenState>>;

/// Runs the bot whenever there is a token. Returns when the server stops.
pub async fn supervise(attach: impl Fn() -> Channel + 'static, mut reloads: TokenReloads, store: Store, paths: Paths) {
    let mut reload: Option<oneshot::Sender<TokenState>> = None;
    loop {
        let token = load_token(&paths).await.transpose();
        if let Some(reload) = reload.take() {
            _ = reload.send(if token.is_some() {
                TokenState::New
            } else {
                TokenState::Missing
            });
        }
        let Some(token) = token else {
            forget_cursors(&store).await;
            let Some(next) = reloads.recv().await else { return };
            reload = Some(next);
            continue;
        };
        let connection = SharedConnection::new(attach());
        let status = Status::new(connection.clone());
        let outcome = match token {
            Ok(token) => tokio::select! {
                outcome = run(&connection, &status, &store, &paths, &token) => outcome,
                Some(next) = wait_for_new_token(&token, &mut reloads, &paths) => {
                    reload = Some(next);
                    continue;
                }
            },
            Err(error) => Err(error),
        };
        let Err(error) = outcome else { return };
        status.report_off(&error);
        connection.send(Request::SetCanAnswer(false));
        tokio::select! {
            Some(next) = reloads.recv() => reload = Some(next),
            () = wait_for_shutdown(&connection) => return,
        }
    }
}

async fn load_token(paths: &Paths) -> Result<Option<Token>> {
    let paths = paths.clone();
    off_thread(move || Token::load(&paths)).await?
}

/// Reloads the token for each request, and answers the request if the token is unchanged. If the token has changed,
/// returns the request without answering it.
async fn wait_for_new_token(
    token: &Token,
    reloads: &mut TokenReloads,
    paths: &Paths,
) -> Option<oneshot::Sender<TokenState>> {
    loop {
        let reload = reloads.recv().await?;
        match load_token(paths).await {
            Ok(Some(loaded)) if loaded == *token => _ = reload.send(TokenState::Unchanged),
            // If the token could not be loaded, the caller loads it again and reports the error.
            _ => return Some(reload),
        }
    }
}

/// Deletes the stored positions up to which transcripts were copied to Telegram. Otherwise, a bot that is set up later
/// would send everything that happened while no bot was set up.
async fn forget_cursors(store: &Store) {
    match store.view(|view| crate::store::telegram::cursors(view.db)).await {
        Ok(cursors) if cursors.is_empty() => {}
        Ok(_) => _ = store.defer(vec![Write::Telegram(TelegramWrite::ForgetCursors)]),
        Err(error) => tracing::warn!("Could not read how much of each conversation was sent to Telegram: {error:#}"),
    }
}

async fn wait_for_shutdown(connection: &SharedConnection) {
    while !matches!(
        connection.next().await,
        ConnectionEvent::Shutdown(_) | ConnectionEvent::Lost { .. }
    ) {}
}

/// Runs the bot with one token. Returns when the server stops, or fails with the reason why the bot cannot start.
///
/// This function owns the bot's state, and the bot's tasks only borrow that state. So dropping the returned future
/// stops all of the tasks.
async fn run(
    connection: &SharedConnection,
    status: &Status,
    store: &Store,
    paths: &Paths,
    token: &Token,
) -> Result<()> {
    let conversations = Conversations::new(connection.clone(), &paths.home);
    let shared = SharedState::new(&conversations, status, store);
    shared.tables.defer(vec![TelegramWrite::Begin {
        bot: token.bot().to_owned(),
    }]);
    let mirror = Mirror::new(&shared);
    let sender = Sender::new(&shared, paths.outgoing());

    let mirroring = async {
        mirror.run().await;
        sender.close().await;
    };
    let online = async {
        let api = connect(token.clone(), paths.clone()).await?;
        conversations.wait_for_snapshot().await;
        let (never, ..) = tokio::join!(
            inbound::run(&shared, &api, token.bot(), paths),
            sender.run(&api),
            shared.typing.run(&api, &shared.topics)
        );
        match never {}
    };
    tokio::select! {
        biased;
        () = listen(&shared, &mirror) => Ok(()),
        () = mirroring => Ok(()),
        failure = online => failure,
    }
}

/// Passes the server's events to the mirror, until the connection ends.
async fn listen(shared: &SharedState<'_>, mirror: &Mirror<'_>) {
    loop {
        let event = shared.conversations.next_event().await;
        if let ConnectionEvent::Lost { .. } = event {
            return;
        }
        if let ConnectionEvent::File {
            project,
            conversation,
            file,
        } = event
        {
            send_to_all(shared, Address { project, conversation }, file);
            continue;
        }
        if concerns_sender(&event, shared.conversations) {
            shared.outbox.wake();
        }
        mirror.record(event);
    }
}

/// Returns true if the event may have added a chat, or may mean that a topic must be renamed or deleted.
fn concerns_sender(event: &ConnectionEvent, conversations: &Conversations) -> bool {
    match event {
        ConnectionEvent::Snapshot { .. } | ConnectionEvent::Health | ConnectionEvent::Deleted(_) => true,
        ConnectionEvent::Summary {
            conversation,
            previous: Some(previous),
        } => conversations
            .open(*conversation)
            .is_some_and(|now| now.title != previous.title || now.is_mirrored != previous.is_mirrored),
        _ => false,
    }
}

async fn connect(token: Token, paths: Paths) -> Result<Api> {
    off_thread(move || {
        inbound::uploads::prune(&paths.uploads());
        remove_old_files(&paths.outgoing(), PHONE_FILE_PATIENCE);
        Api::new(token, &Config::load(&paths)?.telegram.api_url)
    })
    .await?
}
