//! The optional settings file, and the keys.

mod file;
mod key;
mod keymap;
mod repository;
mod settings;

pub use keymap::{BINDINGS, KeyAction, Keymap};
pub use repository::RepositoryConfig;
pub use settings::{Config, TelegramConfig, Theme};
