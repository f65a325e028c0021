//! Reaches Friday on another machine, through the user's own `ssh`.

mod error;
mod link;
mod ssh;

pub use error::HostError;
pub use link::{HostLink, HostStatus, LinkEvent};
pub use ssh::Ssh;
