//! The messages that clients and the server exchange.

mod client_info;
mod command;
mod description;
mod event;
mod help;
mod host_program;
mod limits;
mod lookup;
mod parse;
mod pasted_image;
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
pub use host_program::*;
pub use limits::*;
pub use lookup::*;
pub use parse::*;
pub use pasted_image::PastedImage;
pub use proxy::*;
pub use ready_action::{OfferedWorktree, ReadyAction};
pub use reply::*;
pub use request::*;
