//! Plain data that every part of Friday shares.

mod agent_command;
mod agent_event;
mod draft;
mod entry;
mod export;
mod ids;
mod live_output;
pub mod mention;
mod paths;
mod project;
mod question;
mod record;
mod setting;
mod spend;
mod summary;
mod tool;
mod trust;

pub use agent_command::*;
pub use agent_event::*;
pub use draft::*;
pub use entry::*;
pub use export::*;
pub use ids::*;
pub use live_output::*;
pub use paths::*;
pub use project::*;
pub use question::*;
pub use record::*;
pub use setting::*;
pub use spend::*;
pub use summary::*;
pub use tool::*;
pub use trust::*;
