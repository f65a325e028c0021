//! The messages that clients and the server exchange.

mod client_info;
mod command;
mod description;
mod event;
mod help;
mod limits;
mod lookup;
mod parse;
mod proxy;
mod ready_action;
mod reply;
mod request;
pub mod wire;

pub use client_info::*;
pub use command::*;
pub use description::*;
pub use event::*;
pub use help::*;
pub use limits::*;
pub use lookup::*;
pub use parse::*;
pub use proxy::*;
pub use ready_action::{OfferedWorktree, ReadyAction};
pub use reply::*;
pub use request::*;
