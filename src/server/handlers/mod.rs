//! The handlers of the requests, in one file for each feature. `dispatch` chooses the handler.

mod agents;
mod call;
mod closing;
mod conversations;
mod delete;
mod dispatch;
mod drafts;
mod export;
mod fork;
mod history;
mod jobs;
mod modes;
mod overview;
mod phones;
mod plans;
mod projects;
mod prompts;
mod questions;
mod queue;
mod reopen;
mod restart;
mod revert;
mod review;
mod rewind;
mod search;
mod shell;
mod spare;
mod status;
mod transcripts;
mod trust;
mod undo;
mod undo_text;
mod worktrees;

pub use dispatch::answer;
pub use restart::restart;
