//! Builds the `ssh` commands for one host.

use std::process::Command;

use crate::model::{Host, Paths};

#[derive(Clone, Debug)]
pub struct Ssh {
    host: Host,
}

impl Ssh {
    pub fn new(host: Host, _paths: &Paths) -> Self {
        Self { host }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Returns the command that lets the user answer ssh's questions in their terminal. After it has succeeded, other
    /// commands for this host need no answers.
    pub fn sign_in(&self) -> Command {
        Command::new("ssh")
    }

    /// Returns the command that runs `friday` with these arguments on the host, in the user's terminal.
    pub fn friday_in_terminal(&self, _arguments: &[&str]) -> Command {
        Command::new("ssh")
    }
}
