//! The texts that say what Friday is, and what to do first.

use crate::config::{KeyAction, Keymap};
use crate::tui::render::entry::NAME_AND_VERSION;

const WHAT_THIS_IS: &str = "runs coding agents in your projects, each in its own tab.";

/// Returns the text for a terminal that starts in an empty conversation. `greeting` is the server's greeting, and may
/// be empty.
pub fn in_conversation(greeting: &str, keymap: &Keymap) -> String {
    let introduction = format!("{greeting} Friday {WHAT_THIS_IS}");
    let introduction = introduction.trim_start();
    let send = keymap.label(KeyAction::Send);
    let picker = keymap.label(KeyAction::Picker);
    let help = keymap.label(KeyAction::Help);
    format!(
        "{NAME_AND_VERSION}\n\
         {introduction}\n\
         Type what you want done, and press {send}. Type @ to attach a file.\n\
         {picker} finds another project. {help} lists every key and command."
    )
}

/// Returns the text for the picker, which opens by itself if Friday's first run is outside any project.
pub fn in_picker(keymap: &Keymap) -> String {
    let send = keymap.label(KeyAction::Send);
    let cancel = keymap.label(KeyAction::Cancel);
    format!(
        "{NAME_AND_VERSION} {WHAT_THIS_IS}\nType a few letters of a project's name, and press {send}. {cancel} stays \
         in this folder."
    )
}
