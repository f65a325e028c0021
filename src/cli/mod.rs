//! The command line, with a file for each subcommand. It is the only place that wires the other modules together.

mod agent_hook;
mod client_info;
mod doctor;
mod doctor_macos;
mod entry;
mod find;
mod host_program;
mod hosts;
mod init;
mod log;
mod lookup;
mod manual;
mod output;
mod pick;
mod proxy;
mod send;
mod serve;
mod service;
mod status;
mod stop;
mod telegram;
mod terminal;

pub use entry::{Cli, main};
