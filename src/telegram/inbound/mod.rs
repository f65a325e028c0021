//! Handles everything that the user sends from Telegram to the server. The poller stores Telegram's updates in the
//! inbox. The router reads the messages from the inbox, and a separate task reads the button presses.

mod addressing;
mod answering;
mod answers;
mod arrivals;
mod confirmation;
mod destination;
mod dispatcher;
mod formatting;
mod inbox;
mod joining;
mod poller;
mod presses;
mod router;
mod task_prompt;
mod tasks;
mod update;
pub mod uploads;
mod voice;
mod welcome;
mod wire;

pub use tasks::run;
