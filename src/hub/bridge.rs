//! What the Telegram bridge needs of the hub beyond requests: who is allowed, and a look at the tabs.

use crate::model::ConversationId;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::Seq;
use crate::model::Tab;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;
use tokio::time::Instant;
use tokio::time::timeout;

use super::Core;
use super::Hub;
use super::RunState;
use crate::config;
use crate::protocol::BridgeStatus;
use crate::protocol::Event;
use crate::protocol::Reply;
use crate::store::Write;
use crate::store::telegram::Change;

const PAIRING_TIME: Duration = Duration::from_secs(600);
const CONNECT_WAIT: Duration = Duration::from_secs(30);

/// Only in memory, so it is gone with the core.
pub(super) struct Pairing {
    code: String,
    expires: Instant,
}

impl Hub {
    /// Returns when somebody may have changed the token.
    pub async fn bridge_reload(&self) {
        self.0.reload.notified().await;
    }

    pub fn report_bridge(&self, change: impl FnOnce(&mut BridgeStatus)) {
        self.with(|core| {
            let status = core.bridge.get_or_insert_default();
            change(status);
            let event = Event::Bridge(status.clone());
            core.broadcast(&event);
        });
        self.0.changed.notify_waiters();
    }

    pub fn telegram_settings(&self) -> config::TelegramConfig {
        self.core().config.telegram.clone()
    }

    pub fn allowed_users(&self) -> Vec<i64> {
        self.core().allowed_users()
    }

    pub fn mirrors(&self, project: &ProjectId) -> bool {
        self.core().mirrors(project)
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.core().fate, RunState::Leaving(_))
    }

    pub fn active(&self) -> ProjectId {
        self.core().active.clone()
    }

    pub fn tab(&self, project: &ProjectId) -> Option<Tab> {
        let core = self.core();
        core.find_tab(project).map(|open| core.view(open))
    }

    pub fn open_projects(&self) -> Vec<ProjectId> {
        self.core().open_projects()
    }

    pub fn conversation_of(&self, project: &ProjectId) -> Option<ConversationId> {
        self.core().find_tab(project).map(|open| open.conversation.id)
    }

    /// The last entry that an open project's conversation took over from outside Friday.
    pub fn imported_until(&self, project: &ProjectId) -> Seq {
        self.core().find_tab(project).and_then(|open| open.conversation.record().imported).unwrap_or_default()
    }

    pub fn known_project(&self, project: &ProjectId) -> Project {
        self.core().project(project)
    }

    pub fn known_projects(&self) -> Vec<Project> {
        self.core().known.values().map(|known| known.project.clone()).collect()
    }

    /// Pairs `user` if `code` is the one on offer, which can be used once.
    pub fn redeem(&self, code: &str, user: i64) -> bool {
        let is_paired = self.with(|core| {
            let is_right = core
                .pairing
                .take_if(|pairing| pairing.code == code)
                .is_some_and(|pairing| pairing.expires > Instant::now());
            let is_paired = is_right && core.store.commit([Write::Telegram(Change::Pair(user))]).is_ok();
            core.paired.extend(is_paired.then_some(user));
            is_paired
        });
        if is_paired {
            self.report_bridge(|status| status.last_paired = Some(user));
        }
        is_paired
    }

    /// The reply is the link that pairs whoever opens it.
    pub(super) async fn pair(&self) -> Result<Reply> {
        self.0.reload.notify_one();
        // Lets the bridge start over, if the token is new.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let settled = |core: &Core| match &core.bridge {
            Some(BridgeStatus { bot: None, trouble: None, .. }) => None,
            status => Some(status.clone()),
        };
        let status = timeout(CONNECT_WAIT, self.until(settled))
            .await
            .ok()
            .context("Telegram does not answer. Check the network.")?;
        let bot = match status.context("The core has no bot token. Run `friday telegram setup`.")? {
            BridgeStatus { trouble: Some(trouble), bot: None, .. } => bail!(trouble),
            BridgeStatus { bot, .. } => bot.unwrap_or_default(),
        };
        let code = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        let link = format!("https://t.me/{bot}?start={code}");
        self.with(|core| core.pairing = Some(Pairing { code, expires: Instant::now() + PAIRING_TIME }));
        self.report_bridge(|status| status.last_paired = None);
        Ok(Reply::done(link))
    }
}

impl Core {
    pub(super) fn allowed_users(&self) -> Vec<i64> {
        let mut users = [&self.paired[..], &self.config.telegram.allowed_users].concat();
        users.sort_unstable();
        users.dedup();
        users
    }

    pub(super) fn unpair(&mut self, user: Option<i64>) -> Result<()> {
        self.store.commit([Write::Telegram(Change::Unpair(user))])?;
        self.paired.retain(|paired| user.is_some_and(|user| user != *paired));
        self.pairing = None;
        Ok(())
    }

    fn mirrors(&self, project: &ProjectId) -> bool {
        self.known.get(project).and_then(|known| known.preferences.mirror).unwrap_or(self.config.telegram.mirror)
    }

    pub(super) fn mirror(&mut self, project: &ProjectId, argument: &str) -> Result<Reply> {
        let mut known = self.recall(&self.project(project));
        match argument.to_lowercase().as_str() {
            "" => {}
            state @ ("on" | "off") => {
                known.preferences.mirror = Some(state == "on");
                self.remember(known);
            }
            _ => bail!("Usage: /mirror on|off"),
        }
        Ok(Reply::done(match self.mirrors(project) {
            true => "Mirror is on: turns typed at the desk are copied to Telegram.",
            false => "Mirror is off: Telegram hears only \"needs you\" and \"finished\" of turns typed at the desk.",
        }))
    }
}
