//! How clients reach the core: one lock, one Unix socket, one line of JSON per message.

mod client;
mod lock;
mod server;
mod wire;

pub use client::{Connection, Control, Starter, VersionMismatch, hello, knock};
pub use lock::Lock;
pub use server::Listener;
pub use wire::Intent;
