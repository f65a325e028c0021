//! The event loop, and the owners of the terminal's state.
//!
//! | Owner | Holds |
//! | --- | --- |
//! | `Machines` | the connection to each machine's server, and the pane and draft of each conversation |
//! | `Workspace` | the machines, and which of their conversations is on screen |
//! | `Overlays` | the open overlay, and those that wait to open |
//! | `Typeahead` | keys that cannot be handled yet |
//! | `Completer` | the completions for the draft |
//! | `Hints` | the hint line |
//! | `Presses` | the earlier presses that decide what Ctrl+C and Esc do |
//! | `SearchState` | the running `/search`, or its results until they are shown |
//! | `Frame` | what was last drawn around the conversation |
//!
//! The `App` in `controller` has one of each, and passes keys and server events to them.

mod attention;
mod completer;
mod controller;
mod effect;
mod frame;
mod hints;
mod machines;
mod overlay;
mod pick;
mod presses;
mod search_state;
mod setup;
mod short_paths;
mod typeahead;
mod welcome;
mod workspace;

pub use controller::Destination;
pub use controller::event_loop::{Exit, TerminalError, run};
pub use pick::pick;
