//! Tests that drive the real binary. They are one program, so that they link once.

#[path = "../support/mod.rs"]
mod support;

mod approvals;
mod coming_back;
mod core_life;
mod finding;
mod picker;
mod real_agent;
mod scripting;
mod service;
mod switching;
mod telegram;
mod trouble;
mod trust;
mod turns;
