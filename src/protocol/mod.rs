//! What front ends and the core say to each other.

mod client_info;
mod command;
mod event;
mod limits;
mod parse;
mod reply;
mod request;
pub mod wire;

pub use client_info::*;
pub use command::*;
pub use event::*;
pub use limits::*;
pub use parse::*;
pub use reply::*;
pub use request::*;
