//! Finds the text that a key or a paste types, and the action that a key is bound to.

use crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers};

use crate::config::{KeyAction, Keymap};

/// The size of the largest paste that is accepted. This limit is much higher than the limit for a prompt, so that the
/// user can paste a text that is too long and then shorten it.
pub const PASTE_LIMIT: usize = 16 << 20;

/// Returns the character that a key types, if it is a printable one. Ctrl together with Alt counts as AltGr, which
/// types characters. Some terminals forward shortcuts such as Cmd+C, and those type nothing.
pub fn printable(key: KeyEvent) -> Option<char> {
    let has = |modifier| key.modifiers.contains(modifier);
    let is_shortcut = has(KeyModifiers::CONTROL) != has(KeyModifiers::ALT) || has(KeyModifiers::SUPER);
    if is_shortcut { None } else { key.code.as_char() }
}

/// Returns true if this Enter was part of a paste. If the terminal does not use bracketed paste, the keyboard reader
/// reports each pasted Enter as a repeated key. Such an Enter must never answer a question.
pub fn is_pasted(key: KeyEvent) -> bool {
    key.kind == KeyEventKind::Repeat
}

/// Returns the text that an event would add to the draft.
pub fn typed(event: &Event) -> Option<String> {
    match event {
        Event::Key(key) => printable(*key).map(String::from),
        Event::Paste(text) => Some(text.clone()),
        _ => None,
    }
}

pub fn bound_action(event: &Event, keymap: &Keymap) -> Option<KeyAction> {
    keymap.action(event.as_key_event()?)
}
