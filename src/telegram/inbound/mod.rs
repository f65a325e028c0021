//! From the phone to the core: the poller records updates in the inbox, and the router handles them.

mod addressing;
mod answers;
mod dispatcher;
mod formatting;
mod inbox;
mod joining;
mod poller;
mod presses;
mod router;
mod tasks;
mod update;
pub mod uploads;
mod voice;
mod wire;

pub use tasks::run;
