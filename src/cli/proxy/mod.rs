//! `friday proxy`: the side of a link that runs on the host. Another machine starts it through ssh.

mod login;
mod lookups;
mod relay;
mod run;

pub use run::{Args, run};
