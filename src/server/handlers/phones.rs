//! Pairs phones, and handles `/mirror`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::time::timeout;

use super::call::Call;
use crate::protocol::{BridgeStatus, PhoneRequest, Reply, TokenState};
use crate::server::effects::failures::log_expected_failure;
use crate::server::effects::flush::announce_health;
use crate::server::effects::folders::check_folder;
use crate::server::effects::handle::Server;
use crate::server::state::mirroring;
use crate::server::state::phones::Phones;
use crate::store::Write;
use crate::store::telegram::TelegramWrite;

const CONNECT_WAIT: Duration = Duration::from_secs(30);

pub async fn handle(server: &Server, request: PhoneRequest) -> Result<Reply> {
    match request {
        PhoneRequest::Pair => return offer_link(server).await,
        PhoneRequest::Unpair(user) => {
            server
                .store()
                .commit(vec![Write::Telegram(TelegramWrite::Unpair(user))])
                .await?;
            change_phones(server, |phones| phones.unpair(user));
        }
        PhoneRequest::Redeem { code, user } => {
            ensure!(
                server.change(|state| state.phones.take_offer(&code)),
                "That pairing link is not valid."
            );
            server
                .store()
                .commit(vec![Write::Telegram(TelegramWrite::Pair(user))])
                .await?;
            change_phones(server, |phones| phones.pair(user));
        }
        PhoneRequest::Report(status) => change_phones(server, |phones| phones.set_bridge(status)),
    }
    Ok(Reply::default())
}

fn change_phones(server: &Server, change: impl FnOnce(&mut Phones)) {
    server.change(|state| {
        change(&mut state.phones);
        announce_health(state);
    });
}

/// Waits until the bot has reached Telegram, and returns the bot's username.
pub async fn wait_for_bot(server: &Server) -> Result<String> {
    let reload = server.state().phones.reload_token();
    match reload.await.unwrap_or(TokenState::Missing) {
        TokenState::Missing => bail!("Friday has no bot token. Run `friday telegram setup`."),
        TokenState::New => change_phones(server, |phones| phones.set_bridge(BridgeStatus::default())),
        TokenState::Unchanged => {}
    }
    let report = server.until(|state| {
        state
            .phones
            .bridge()
            .filter(|status| **status != BridgeStatus::default())
            .cloned()
    });
    let status = timeout(CONNECT_WAIT, report).await.ok();
    let BridgeStatus { bot, trouble } = status.context("Telegram does not answer. Check the network.")?;
    bot.context(trouble.unwrap_or_default())
}

/// Replies with a link that pairs the Telegram user who opens it.
async fn offer_link(server: &Server) -> Result<Reply> {
    let bot = wait_for_bot(server).await?;
    let code = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let link = format!("https://t.me/{bot}?start={code}");
    change_phones(server, |phones| phones.offer(code));
    Ok(Reply::done(link))
}

pub async fn mirror(call: &Call<'_>, is_on: Option<bool>) -> Result<Reply> {
    let Call { server, project, .. } = call;
    // Continue even if the folder is missing. The project's history can still be searched, so `/mirror` still matters.
    log_expected_failure("check a project's folder", check_folder(server, &project.id).await);
    if let Some(is_on) = is_on {
        // The new value will overwrite the stored `/mirror` values that apply to this project. First check the folders
        // of the projects that hold those values. The check may show that a project belongs to another repository, and
        // that project's value must not change.
        let holders = mirroring::holders(&server.state().projects, &project.id);
        for holder in holders {
            log_expected_failure("check a project's folder", check_folder(server, &holder).await);
        }
        server.change(|state| {
            mirroring::set(&mut state.projects, &project.id, is_on);
            state.tabs.touch_all();
        });
        server.store().flush().await?;
    }
    Ok(Reply::done(if server.state().is_mirrored(&project.id) {
        "Mirror is on: turns that you start in the terminal are copied to Telegram."
    } else {
        "Mirror is off: turns that you start in the terminal are not copied to Telegram. Telegram only tells you \
         when such a turn needs you or has finished."
    }))
}
