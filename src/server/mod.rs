//! The server, which is Friday's background process. `handlers` answer requests, `effects` carry out what follows from
//! a change, and `state` holds the data.

mod attach;
mod effects;
mod handlers;
mod lifetime;
mod links;
mod listener;
mod state;
#[cfg(test)]
mod tests;

pub use attach::attach_in_memory;
pub use lifetime::{ServerSetup, shut_down, start, until_exit};
pub use listener::Listener;
pub use state::lifecycle::Exit;
