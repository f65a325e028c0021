//! Long polling. An update is confirmed only after it is on disk.

use crate::protocol::command::COMMANDS;
use crate::protocol::command::Command;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::Instant;
use tokio::time::sleep;
use tokio::time::sleep_until;

use super::Bridge;
use super::api::Api;
use super::api::ApiError;
use super::api::Backoff;
use super::api::LONG_POLL;
use super::update::Update;
use super::update::UpdateKind;
use crate::store::telegram::Change;

const SOURCE: i64 = 0;

const WELCOME: &str = "Paired. What you write here goes to the active project; /project switches, and /help lists the \
                       commands.\nTurns typed at the desk are copied here without a sound. /mirror off stops that for a project.";

impl Bridge {
    pub(super) async fn poll(&self, api: &Api) -> Infallible {
        let (mut offset, mut wait, mut backoff) = (None, LONG_POLL, Backoff::default());
        let mut is_introduced = false;
        loop {
            let began = Instant::now();
            let attempt = async {
                if !is_introduced {
                    self.introduce(api).await?;
                    is_introduced = true;
                }
                api.updates(offset, wait).await
            };
            match attempt.await {
                Ok((updates, next)) => {
                    self.record(updates).await;
                    self.report(SOURCE, None);
                    if next.is_none() && wait == LONG_POLL {
                        // A server that does not hold the poll must not make this loop spin.
                        sleep_until(began + Duration::from_secs(1)).await;
                    }
                    // An offset is sent only until it has confirmed, since ids can start again below it.
                    (offset, wait, backoff) = (next, LONG_POLL, Backoff::default());
                }
                Err(trouble) => {
                    self.report_trouble(SOURCE, &trouble);
                    // A poll that does not wait shows at once that all is well; but it would not meet a rival.
                    wait = if trouble == ApiError::SecondPoller { LONG_POLL } else { Duration::ZERO };
                    sleep(backoff.after(&trouble)).await;
                }
            }
        }
    }

    async fn introduce(&self, api: &Api) -> Result<(), ApiError> {
        let username = api.username().await?;
        self.hub.report_bridge(|status| status.bot = Some(username));
        let commands = COMMANDS.iter().filter(|spec| spec.command != Command::Quit);
        match api.set_menu(commands.map(|spec| (spec.name, spec.does))).await {
            Err(ApiError::Refused(_) | ApiError::TooFast(_)) => Ok(()),
            outcome => outcome,
        }
    }

    async fn record(&self, updates: Vec<Update>) {
        let mut changes = Vec::new();
        for Update { key, incoming } in updates {
            let (chat, key) = (incoming.chat, format!("{}/{key}", self.bot));
            let code = if let UpdateKind::Wrote(written) = &incoming.act {
                written.text.strip_prefix("/start ")
            } else {
                None
            };
            if code.is_some_and(|code| self.hub.redeem(code.trim(), chat)) {
                changes.extend([Change::Receive { key: key.clone(), incoming }, Change::Finish { key }]);
                self.say(chat, WELCOME);
            } else if self.hub.allowed_users().contains(&chat) {
                changes.push(Change::Receive { key, incoming });
                self.outbox.heard_from_user();
            }
        }
        if !changes.is_empty() {
            self.commit(changes).await;
            self.inbox_filled.notify_one();
        }
    }
}
