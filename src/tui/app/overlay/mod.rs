//! Overlays: the parts of the screen that open over the conversation and take the keyboard.
//!
//! To add one, write its component, and implement `Overlay` for it in a file here.

mod interface;
pub mod menus;
mod overview;
mod pager;
pub mod picker;
mod queue;
mod review;

pub use interface::{Change, Context, Overlay, OverlayKind};
pub use queue::Overlays;
