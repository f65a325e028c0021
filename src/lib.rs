//! Friday keeps several projects going with a coding agent.
//!
//! This library exists for the `friday` binary, its tests and its benchmarks; it has no stable API, and a module is
//! public only if one of those needs it. `docs/architecture.md` is the map.

mod agent;
pub mod cli;
pub mod client;
pub mod config;
mod conversation;
mod git;
pub mod model;
pub mod project;
pub mod protocol;
mod server;
pub mod store;
pub mod telegram;
pub mod tui;
pub mod util;
