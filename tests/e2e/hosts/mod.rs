//! Projects on other machines.

mod link;
mod picker;
mod programs;
mod send;
mod terminal;
#[cfg(target_os = "linux")]
mod real_ssh;
