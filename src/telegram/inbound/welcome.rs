//! The first things that a user sees of the bot: the welcome message and the menu of commands.

use crate::model::PromptId;
use crate::protocol::{CommandHelp, commands};
use crate::telegram::api::ChatThread;
use crate::telegram::outbound::{Button, ButtonAction, Input, OutgoingMessage, SharedState};

const WELCOME: &str = "Choose a project, and then write your prompt here.\nTurns that you start in the terminal are \
                       copied here silently. Send /mirror off to stop that for a repository.";
/// The commands that are most useful on a phone. The menu starts with them, in this order.
const FIRST_COMMANDS: [&str; 10] = [
    "project", "new", "task", "overview", "cancel", "diff", "undo", "land", "file", "status",
];

/// Sends the welcome message, which starts with `greeting`.
pub fn send(shared: &SharedState<'_>, place: ChatThread, greeting: &str) {
    // Each button stores a command as the user would type it, so that the button still works after an upgrade.
    let button = |(label, command): (&str, &str)| {
        let input = Input::new(shared.conversations.active(), PromptId::fresh(), command.to_owned());
        Button::new(label, &ButtonAction::Send(input))
    };
    let mut message = OutgoingMessage::new(shared.conversations.words(&format!("{greeting} {WELCOME}")));
    message.buttons = [("Projects", "/project"), ("Overview", "/overview"), ("Help", "/help")]
        .map(button)
        .into();
    message.keeps_buttons = true;
    shared.outbox.reply(place, message);
}

/// Returns the commands for the bot's menu, with the most useful commands first.
pub fn menu_commands() -> Vec<CommandHelp> {
    let mut menu: Vec<_> = commands().filter(|command| command.name != "quit").collect();
    menu.sort_by_key(|command| {
        let rank = FIRST_COMMANDS.iter().position(|name| *name == command.name);
        rank.unwrap_or(FIRST_COMMANDS.len())
    });
    menu
}
