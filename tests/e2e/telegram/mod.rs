//! Tests of the Telegram bot. They run against a stand-in that fails the test if Telegram would refuse any call.

mod access;
mod buttons;
mod conversation;
mod endings;
mod faults;
mod files;
mod input;
mod logging;
mod meaning;
mod mirror_off;
mod privacy;
mod rendering;
mod several;
mod topics;
mod true_chat;
mod until;
mod urgency;
mod voice;
mod whole_loop;

use crate::support::bot::*;
use crate::support::*;

/// Starts Friday without a terminal, and waits until the bot has greeted the phone.
pub fn daemon(bot: &Bot) -> Sandbox {
    let sandbox = bot.sandbox();
    sandbox.send(START, "/projects");
    bot.wait("Alive!");
    sandbox
}
