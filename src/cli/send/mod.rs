//! `friday send`

mod args;
mod exchange;
mod input;
mod interruption;
mod report;
mod restart;
mod run;

pub use args::Args;
pub use run::run;
