//! Projects on other machines.

mod link;
mod picker;
mod programs;
mod send;
mod terminal;
