//! `friday send`

mod args;
mod exchange;
mod input;
mod report;
mod run;

pub use args::Args;
pub use run::run;
