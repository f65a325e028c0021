//! The direction from the phone to the server. The poller stores updates in the inbox, and the router and the handler
//! of button presses take them from there.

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
