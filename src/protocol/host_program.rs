//! The programs that a terminal runs on another machine, through `ssh -t`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{ConversationId, FilePath};

/// The hidden subcommand that runs a [`HostProgram`].
pub const PROGRAM_SUBCOMMAND: &str = "run-program";

/// Paths and ids are the host's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostProgram {
    Shell {
        dir: FilePath,
    },
    Editor {
        file: FilePath,
        line: usize,
    },
    /// The subcommand asks the host's server for the login's command, because that command's environment can contain
    /// secrets, and other users can read a command line.
    Login {
        conversation: ConversationId,
        method: String,
    },
}

impl HostProgram {
    /// Returns the subcommand's argument. It has only hexadecimal digits, so no login shell can misread it.
    pub fn to_argument(&self) -> serde_json::Result<String> {
        serde_json::to_vec(self).map(hex::encode)
    }
}

impl FromStr for HostProgram {
    type Err = anyhow::Error;

    fn from_str(argument: &str) -> anyhow::Result<Self> {
        Ok(serde_json::from_slice(&hex::decode(argument)?)?)
    }
}
