//! `friday send`

mod args;
mod exchange;
mod host;
mod input;
mod interruption;
mod report;
mod restart;
mod route;
mod run;

pub use args::Args;
pub use run::run;
