//! The bridge, against a stand-in that fails the test if Telegram would refuse any call.

mod access;
mod buttons;
mod conversation;
mod faults;
mod logging;
mod meaning;
mod privacy;
mod rendering;
mod several;
mod topics;
mod urgency;
mod voice;
mod whole_loop;

use crate::support::bot::*;
use crate::support::*;

/// A running bridge that has greeted the phone, with no terminal.
fn daemon(bot: &Bot) -> Sandbox {
    let sandbox = bot.sandbox();
    sandbox.send(START, "/projects");
    bot.wait("Alive!");
    sandbox
}
