//! Projects on other machines.

mod link;
mod picker;
mod programs;
#[cfg(target_os = "linux")]
mod real_ssh;
mod send;
mod terminal;
