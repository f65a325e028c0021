//! The event loop, and what joins the components to each other and to the core.
//!
//! `state` is a bag of small owners. The handlers are free functions: `input` and `keys` for the user, `events` and
//! `replies` for the core, and `navigation` for both.

mod attention;
mod commands;
mod completing;
mod event_loop;
mod events;
mod farewell;
mod frame;
mod input;
mod keys;
mod navigation;
mod overlays;
mod pick;
mod preparation;
mod presence;
mod project_source;
mod replies;
mod reviewing;
mod state;
mod stored_draft;
mod tabs;
#[cfg(test)]
mod tests;
mod typeahead;
mod unacknowledged;

pub use event_loop::{Exit, run};
pub use pick::pick;
