//! Reaches Friday on another machine, through the user's own `ssh`.

mod connect;
mod error;
mod keeper;
mod link;
mod process;
mod relay;
mod signals;
mod ssh;
mod status;

pub use connect::connect;
pub use error::HostError;
pub use keeper::STEADY;
pub use link::HostLink;
pub use relay::{HostConnection, HostLookups};
pub use ssh::Ssh;
pub use status::{HostStatus, LinkEvent};
