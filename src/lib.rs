//! Friday keeps several projects going with a coding agent.
//!
//! This library exists for the `friday` binary, its tests and its benchmarks; it has no stable API.
//! `docs/architecture.md` is the map.

pub mod agent;
pub mod cli;
pub mod clock;
pub mod command;
pub mod config;
pub mod conversation;
pub mod export;
pub mod hub;
pub mod ipc;
pub mod keymap;
pub mod markdown;
pub mod mention;
pub mod paths;
pub mod project;
pub mod protocol;
pub mod quote;
pub mod store;
pub mod telegram;
pub mod text;
pub mod tui;
