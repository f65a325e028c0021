//! The Telegram bridge: a client that runs in the core's process. Nothing outside this module sees the Bot API.
//!
//! Both directions go through the database. The poller records updates before it confirms them, and the router
//! handles them from there. The mirror writes messages as they should read, and the sender makes Telegram match.
//! So an outage or a crash delays things, and loses none.

mod api;
mod conversations;
mod inbound;
mod outbound;
pub mod render;
mod status;
mod supervisor;
mod tables;
mod token;

pub use api::Api;
pub use supervisor::supervise;
pub use token::Token;
