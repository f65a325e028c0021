//! The texts that say what Friday is, and what to do first.

use crate::config::{KeyAction, Keymap};

const WHAT_THIS_IS: &str = concat!(
    "Friday ",
    env!("CARGO_PKG_VERSION"),
    " runs coding agents in your projects, each in its own tab."
);

/// Returns the text for a terminal that starts in an empty conversation.
pub fn in_conversation(keymap: &Keymap) -> String {
    let send = keymap.label(KeyAction::Send);
    let picker = keymap.label(KeyAction::Picker);
    let help = keymap.label(KeyAction::Help);
    format!(
        "{WHAT_THIS_IS}\n\
         Type what you want done, and press {send}. Type @ to attach a file.\n\
         {picker} finds another project. {help} lists every key and command."
    )
}

/// Returns the text for the picker, which opens by itself if Friday's first run is outside any project.
pub fn in_picker(keymap: &Keymap) -> String {
    let send = keymap.label(KeyAction::Send);
    let cancel = keymap.label(KeyAction::Cancel);
    format!("{WHAT_THIS_IS}\nType a few letters of a project's name, and press {send}. {cancel} stays here.")
}
