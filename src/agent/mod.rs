//! The agent's process, and ACP. Nothing outside this module sees the ACP crate.

mod attachments;
mod background;
mod catalog;
mod choices;
mod connection;
mod content;
mod edits;
mod environment;
mod failure;
mod form;
mod inbox;
mod install;
mod launch;
mod lock;
pub mod login;
mod open;
mod output;
mod process;
mod program;
mod questions;
mod run;
mod session;
mod settings;
mod spare;
mod standalone;
mod surrogates;
mod tools;
mod translate;

pub use launch::Launch;
pub use program::{built_in_agents, config_files, locate, profile_of};
pub use run::{Assignment, run};
pub use spare::{Spare, can_be_spare};
pub use standalone::delete_session;
