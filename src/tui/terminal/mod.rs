//! The real terminal: its screen, its keyboard, the clipboard, and the other programs that temporarily use it.

pub mod clipboard;
mod command;
mod keyboard;
mod layouts;
mod paint;
mod palette;
pub mod programs;
mod screen;
pub mod sequences;

pub use command::{Program, TerminalCommand};
pub use screen::Screen;
