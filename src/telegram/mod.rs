//! The Telegram bridge: a front end inside the core. Nothing outside this module sees the bot crate.
//!
//! Both directions go through the database. `poll` records updates before it confirms them, and
//! `route` handles them from there. `mirror` writes messages as they should read, and `outbox`
//! makes Telegram match. So an outage or a crash delays things, and loses none.

mod api;
mod formatting;
mod joining;
mod message;
mod mirror;
mod outbox;
mod poll;
mod press;
mod questions;
pub mod render;
mod replies;
mod route;
mod token;
mod update;
mod uploads;

use crate::model::Origin;
use crate::model::Paths;
use crate::model::ProjectId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Notify;
use tokio::sync::OnceCell;

pub use self::api::Api;
use self::api::ApiError;
pub use self::message::Content;
pub use self::mirror::Cursor;
pub use self::token::Token;
pub use self::update::Incoming;
use crate::hub::Client;
use crate::hub::Hub;
use crate::protocol::ClientInfo;
use crate::store::Store;
use crate::store::Write;
use crate::store::telegram::Change;

/// After the database refuses, before trying again.
const STORE_RETRY: Duration = Duration::from_secs(2);

struct Bridge {
    hub: Hub,
    client: Client,
    store: Store,
    paths: Paths,
    bot: String,
    api: OnceCell<Api>,
    inbox_filled: Notify,
    outbox: outbox::Senders,
    /// What is wrong, by where it was noticed: polling is 0, sending is the chat's id.
    troubles: RefCell<BTreeMap<i64, String>>,
    /// The projects that each chat is waiting to hear from.
    typing: RefCell<Vec<(i64, ProjectId)>>,
    typing_began: Notify,
    /// Each chat's latest message that switched project.
    switched_at: RefCell<HashMap<i64, i64>>,
}

/// Runs a bridge whenever there is a token, and starts over when the token changes.
pub async fn supervise(hub: Hub, store: Store, paths: Paths, own: ClientInfo) {
    loop {
        let token = Token::load(&paths);
        let loaded = token.as_ref().ok().cloned().flatten();
        let changed = async {
            loop {
                hub.bridge_reload().await;
                if Token::load(&paths).ok().flatten() != loaded {
                    return;
                }
            }
        };
        let outcome = match token {
            Ok(Some(token)) => {
                let bridge =
                    Bridge::new(&hub, &store, &paths, ClientInfo { origin: Origin::Telegram, ..own.clone() }, &token);
                tokio::select! {
                    outcome = bridge.run(token) => outcome,
                    () = changed => continue,
                }
            }
            Ok(None) => {
                // What happens while there is no bridge is not for a later one to catch up on.
                if store.read(|db| db.cursors()).is_ok_and(|cursors| !cursors.is_empty()) {
                    store.defer([Write::Telegram(Change::ForgetCursors)]);
                }
                changed.await;
                continue;
            }
            Err(error) => Err(error),
        };
        let Err(error) = outcome else { return };
        tracing::error!("{error:#}");
        hub.report_bridge(|status| status.trouble = Some(format!("Telegram is off: {error:#}")));
        hub.bridge_reload().await;
    }
}

impl Bridge {
    fn new(hub: &Hub, store: &Store, paths: &Paths, hello: ClientInfo, token: &Token) -> Rc<Self> {
        hub.report_bridge(|status| *status = Default::default());
        Rc::new(Self {
            hub: hub.clone(),
            client: hub.attach(hello),
            store: store.clone(),
            paths: paths.clone(),
            bot: token.bot().to_owned(),
            api: OnceCell::new(),
            inbox_filled: Notify::new(),
            outbox: Default::default(),
            troubles: Default::default(),
            typing: Default::default(),
            typing_began: Notify::new(),
            switched_at: Default::default(),
        })
    }

    /// Returns when the core is leaving.
    async fn run(self: Rc<Self>, token: Token) -> Result<()> {
        self.store.commit([Write::Telegram(Change::Begin { bot: self.bot.clone() })])?;
        let (url, uploads) = (self.hub.telegram_settings().api_url, self.paths.uploads());
        let online = async {
            let api = tokio::task::spawn_blocking(move || {
                uploads::prune(&uploads);
                Api::new(token, &url)
            });
            let api = api.await??;
            let api = self.api.get_or_init(async || api).await;
            let (never, ..) = tokio::join!(self.poll(api), self.route(api), self.deliver(api), self.show_typing(api));
            match never {}
        };
        tokio::select! {
            biased;
            outcome = async { self.mirror().await?; self.outbox.close().await; Ok(()) } => outcome,
            failure = online => failure,
        }
    }

    /// Shows a trouble in the status line and the log, or with `None` takes it back.
    fn report(&self, source: i64, trouble: Option<String>) {
        let mut troubles = self.troubles.borrow_mut();
        if troubles.get(&source) == trouble.as_ref() {
            return;
        }
        match trouble {
            Some(trouble) => {
                tracing::warn!("{trouble}");
                troubles.insert(source, trouble);
            }
            None => _ = troubles.remove(&source),
        }
        self.hub.report_bridge(|status| status.trouble = troubles.values().next().cloned());
    }

    fn report_trouble(&self, source: i64, trouble: &ApiError) {
        if !matches!(trouble, ApiError::TooFast(_)) {
            self.report(source, Some(trouble.to_string()));
        }
    }

    /// Waits out a full disk: going on without the record could lose or repeat something.
    async fn retry<T>(&self, attempt: impl Fn(&Store) -> Result<T>) -> T {
        const SOURCE: i64 = -1;
        loop {
            let outcome = attempt(&self.store);
            self.report(SOURCE, outcome.as_ref().err().map(|error| format!("Telegram is paused. {error:#}")));
            match outcome {
                Ok(value) => return value,
                Err(_) => tokio::time::sleep(STORE_RETRY).await,
            }
        }
    }

    async fn commit(&self, changes: Vec<Change>) {
        self.retry(|store| store.commit(changes.iter().cloned().map(Write::Telegram))).await;
    }
}
