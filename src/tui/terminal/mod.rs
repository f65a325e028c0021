//! The terminal itself: its screen, its keyboard, and what it does beyond drawing.

pub mod clipboard;
mod command;
mod keyboard;
mod layouts;
mod paint;
mod palette;
pub mod programs;
mod screen;
pub mod sequences;

pub use command::TerminalCommand;
pub use screen::Screen;
