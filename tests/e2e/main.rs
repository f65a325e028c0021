//! Tests that drive the real binary. They are one program, so that they link once.

#[path = "../support/mod.rs"]
mod support;

mod agent_ways;
mod approvals;
mod attention;
mod coming_back;
mod core_life;
mod fault_run;
mod finding;
mod fitting_in;
mod formats;
mod hardiness;
mod history;
mod manual;
mod picker;
mod reading;
mod real_agents;
mod screens;
mod scripting;
mod service;
mod shell;
mod shipping;
mod steering;
mod switching;
mod telegram;
mod trouble;
mod trust;
mod turns;
mod worktrees;
mod writing;
