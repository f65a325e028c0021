//! The optional settings file, and the keys.

mod keymap;
mod settings;

pub use keymap::{BINDINGS, KeyAction, Keymap};
pub use settings::{Config, TelegramConfig, Theme};
