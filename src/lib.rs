//! Friday keeps several projects going with a coding agent.
//!
//! This library exists for the `friday` binary, its tests and its benchmarks; it has no stable API.
//! `docs/architecture.md` is the map.

pub mod agent;
pub mod cli;
pub mod config;
pub mod conversation;
pub mod git;
pub mod hub;
pub mod ipc;
pub mod model;
pub mod project;
pub mod protocol;
pub mod store;
pub mod telegram;
pub mod tui;
pub mod util;
