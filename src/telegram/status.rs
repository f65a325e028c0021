//! Reports the Telegram bot's problems to the status line and the log.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::api::ApiError;
use crate::client::SharedConnection;
use crate::protocol::{BridgeStatus, PhoneRequest, Request};

/// The part of the bot that has a problem. If several parts have problems, the status line shows the problem of the
/// part that is listed first here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TroubleSource {
    Store,
    Polling,
    Chat(i64),
}

pub struct Status {
    connection: SharedConnection,
    bot: RefCell<Option<String>>,
    troubles: RefCell<BTreeMap<TroubleSource, String>>,
}

impl Status {
    /// Creates an empty status and reports it, which tells the server that a bot is running.
    pub fn new(connection: SharedConnection) -> Self {
        let status = Self {
            connection,
            bot: RefCell::default(),
            troubles: RefCell::default(),
        };
        status.publish();
        status
    }

    pub fn set_bot(&self, username: String) {
        self.bot.replace(Some(username));
        self.publish();
    }

    pub fn report(&self, source: TroubleSource, trouble: String) {
        let previous = self.troubles.borrow_mut().insert(source, trouble.clone());
        if previous.as_ref() != Some(&trouble) {
            tracing::warn!("{trouble}");
            self.publish();
        }
    }

    /// Reports an error from Telegram, unless Telegram only asked Friday to slow down.
    pub fn report_api_error(&self, source: TroubleSource, error: &ApiError) {
        if !matches!(error, ApiError::TooFast(_)) {
            self.report(source, error.to_string());
        }
    }

    pub fn report_off(&self, error: &anyhow::Error) {
        tracing::error!("{error:#}");
        self.send(Some(format!("Telegram is off: {error:#}")));
    }

    pub fn clear(&self, source: TroubleSource) {
        let previous = self.troubles.borrow_mut().remove(&source);
        if previous.is_some() {
            self.publish();
        }
    }

    fn publish(&self) {
        self.send(self.troubles.borrow().values().next().cloned());
    }

    fn send(&self, trouble: Option<String>) {
        let status = BridgeStatus {
            bot: self.bot.borrow().clone(),
            trouble,
        };
        self.connection.send(Request::Phone(PhoneRequest::Report(status)));
    }
}
