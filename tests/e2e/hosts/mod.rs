//! Projects on other machines.

mod link;
mod picker;
