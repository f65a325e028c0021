//! What each request does: a file for each feature, and `dispatch` to choose among them.

mod agents;
mod approvals;
mod call;
mod conversations;
mod delete;
mod dispatch;
mod drafts;
mod export;
mod history;
mod phones;
mod projects;
mod prompts;
mod queue;
mod restart;
mod settings;
mod spare;
mod status;
mod transcripts;
mod trust;
mod worktrees;

pub use dispatch::answer;
pub use restart::restart;
