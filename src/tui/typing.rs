//! What a key or a paste types.

use crossterm::event::{Event, KeyEvent, KeyModifiers};

use crate::config::{KeyAction, Keymap};

/// Far more than a prompt can have, so that a paste that is somewhat too long can still be cut down in an editor.
pub const PASTE_LIMIT: usize = 16 << 20;

/// The character that a key types, if it is a printable one. Ctrl with Alt is AltGr.
pub fn printable(key: KeyEvent) -> Option<char> {
    let is_shortcut = key.modifiers.contains(KeyModifiers::CONTROL) != key.modifiers.contains(KeyModifiers::ALT);
    if is_shortcut { None } else { key.code.as_char() }
}

/// The text that an event would add to the draft.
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
