//! The Telegram bot, which is a client that runs inside the server's process. Nothing outside this module sees the Bot
//! API.
//!
//! Both directions go through the database. The poller stores each update before it confirms the update to Telegram,
//! and the router handles the stored updates. The mirror stores each message as it should appear, and the sender sends
//! or edits until Telegram shows the same. So an outage or a crash delays messages, but loses none.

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
