//! The Telegram bot, which is a client that runs inside the server's process. No other module calls the Bot API
//! directly.
//!
//! Incoming and outgoing messages both go through the database. The poller stores each update before it confirms the
//! update to Telegram, and the router handles the stored updates. `Mirror` stores each outgoing message as it should
//! appear, and `Sender` sends or edits messages until the chat matches the database. So an outage or a crash delays
//! messages, but does not lose them.

mod api;
mod backoff;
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
