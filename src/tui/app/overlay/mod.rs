//! Overlays: the parts of the screen that open over the conversation and receive all keys.
//!
//! To add an overlay, write its component, and implement `Overlay` for the component in a file in this folder.

mod commit_message;
mod interface;
mod job_output;
pub mod menus;
mod overview;
mod pager;
pub mod picker;
mod queue;
mod review;

pub use commit_message::CommitMessageEditor;
pub use interface::{Change, Context, Overlay, OverlayKind};
pub use job_output::JobOutput;
pub use overview::OverviewOverlay;
pub use queue::Overlays;
pub use review::ReviewOverlay;
