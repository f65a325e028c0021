//! The terminal itself: its screen, its keyboard, and what it does beyond drawing.

mod command;
mod keyboard;
mod layouts;
mod paint;
pub mod programs;
mod screen;
pub mod sequences;

pub use command::TerminalCommand;
pub use screen::Screen;
