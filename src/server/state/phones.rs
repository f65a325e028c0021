//! The users who may use the Telegram bot, and the bot's status.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::config::TelegramConfig;
use crate::protocol::{BridgeStatus, TokenState};

const PAIRING_TIME: Duration = Duration::from_secs(600);

/// The channel that asks the Telegram bot to read its token again.
pub type TokenReloads = mpsc::UnboundedSender<oneshot::Sender<TokenState>>;

pub struct Phones {
    paired: Vec<i64>,
    /// The current pairing link. It is not stored, so a restart makes it invalid.
    offer: Option<PairingOffer>,
    last_paired: Option<i64>,
    bridge: Option<BridgeStatus>,
    token_reloads: TokenReloads,
}

struct PairingOffer {
    code: String,
    expires: Instant,
}

impl Phones {
    pub fn new(paired: Vec<i64>, token_reloads: TokenReloads) -> Self {
        Self {
            paired,
            offer: None,
            last_paired: None,
            bridge: None,
            token_reloads,
        }
    }

    pub fn allowed_users(&self, config: &TelegramConfig) -> Vec<i64> {
        let mut users = [&self.paired[..], &config.allowed_users].concat();
        users.sort_unstable();
        users.dedup();
        users
    }

    pub fn last_paired(&self) -> Option<i64> {
        self.last_paired
    }

    pub fn bridge(&self) -> Option<&BridgeStatus> {
        self.bridge.as_ref()
    }

    pub fn set_bridge(&mut self, status: BridgeStatus) {
        self.bridge = Some(status);
    }

    pub fn reload_token(&self) -> oneshot::Receiver<TokenState> {
        let (asked, found) = oneshot::channel();
        _ = self.token_reloads.send(asked);
        found
    }

    pub fn offer(&mut self, code: String) {
        self.offer = Some(PairingOffer {
            code,
            expires: Instant::now() + PAIRING_TIME,
        });
        self.last_paired = None;
    }

    /// Returns whether `code` belongs to the current pairing link and has not expired. Each code works only once.
    pub fn take_offer(&mut self, code: &str) -> bool {
        self.offer
            .take_if(|offer| offer.code == code)
            .is_some_and(|offer| offer.expires > Instant::now())
    }

    pub fn pair(&mut self, user: i64) {
        self.paired.push(user);
        self.last_paired = Some(user);
    }

    /// Unpairs one user, or all of them if `user` is `None`.
    pub fn unpair(&mut self, user: Option<i64>) {
        self.paired.retain(|paired| user.is_some_and(|user| user != *paired));
        self.offer = None;
    }
}
