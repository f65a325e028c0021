//! Projects on other machines.

mod link;
mod picker;
mod terminal;
