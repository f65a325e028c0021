//! The agent's process, and ACP. Nothing outside this module sees the ACP crate.

mod attach;
mod catalog;
mod connection;
mod content;
mod environment;
mod failure;
mod form;
mod inbox;
mod launch;
mod lock;
pub mod login;
mod open;
mod output;
mod process;
mod program;
mod run;
mod session;
mod settings;
mod standalone;
mod surrogates;
mod tools;
mod translate;

pub use launch::Launch;
pub use program::{built_in_agents, config_files, locate, profile_of};
pub use run::run;
pub use standalone::delete_session;
