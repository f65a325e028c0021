//! The user's settings, a repository's `.friday.toml`, and the key bindings.

mod file;
mod key;
mod keymap;
mod mistakes;
mod named_agents;
mod repository;
mod settings;

pub use keymap::{BINDINGS, KeyAction, Keymap};
pub use repository::RepositoryConfig;
pub use settings::{AtLimit, Config, TelegramConfig, Theme};
