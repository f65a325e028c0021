//! Tests that drive the real binary. They are one program, so that they link once.

#[path = "../support/mod.rs"]
mod support;

mod agent_failures;
mod agent_modes;
mod agent_sessions;
mod agent_settings;
mod approvals;
mod composing;
mod conversations;
mod core_faults;
mod core_lifecycle;
mod docs;
mod doctor_and_manual;
mod edits_through_friday;
mod fault_run;
mod finder;
mod formats;
mod habits;
mod history;
#[cfg(target_os = "linux")]
mod input_limits;
mod installing;
mod interruptions;
mod notifications;
mod overview;
mod own_turns;
mod picker;
mod real_agents;
mod real_turns;
mod resource_limits;
mod restore;
mod review;
mod rewind;
mod screens;
mod scripting;
mod service;
mod shell_escape;
mod shell_function;
mod sleeping;
mod slips;
mod spare;
mod steering;
mod switching;
mod telegram;
mod terminal_integration;
mod together;
mod transcript;
mod trust;
mod turns;
mod undo;
mod undo_safety;
mod worktree_landing;
mod worktree_safety;
mod worktree_setup;
mod worktrees;
