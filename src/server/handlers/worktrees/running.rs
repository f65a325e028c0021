//! Runs the slow steps of a landing, so that the user sees them in the transcript and can stop them.

use std::path::Path;

use anyhow::Result;

use crate::git::PreparedCommand;
use crate::protocol::{ClientInfo, Event};
use crate::server::effects::shell::{ShellEnd, ShellEntry};
use crate::server::handlers::call::Call;
use crate::util::text::head_and_tail;

const SHOWN_BYTES: usize = 4000;

pub struct GitRun {
    pub end: ShellEnd,
    /// The command and its output, as a block of Markdown.
    pub output: String,
}

impl GitRun {
    /// Returns the output to put before an error. It is empty for a terminal, which shows it in the transcript.
    pub fn output_for(&self, call: &Call) -> String {
        if call.caller.info.abilities.has_terminal {
            return String::new();
        }
        format!("{}\n", head_and_tail(&self.output, SHOWN_BYTES))
    }
}

/// Runs a git command that may run hooks. The transcript shows it as `line`, with its output.
pub async fn run_git(call: &Call<'_>, dir: &Path, line: &str, command: PreparedCommand) -> Result<GitRun> {
    let client = ClientInfo {
        env: command.env,
        ..ClientInfo::default()
    };
    let entry = ShellEntry::begin(call.server, call.conversation()?, line)?.hiding_credentials();
    let mut output = String::new();
    let end = entry
        .run(&command.invocation, dir, &client, |_, _, text| output = text)
        .await;
    Ok(GitRun { end, output })
}

/// Tells the caller something before the reply comes. A script prints it on standard error.
pub fn tell(call: &Call, text: &str) -> Result<()> {
    let notice = Event::Notice {
        conversation: call.conversation()?,
        text: text.to_owned(),
    };
    call.server.change(|state| state.clients.tell(call.caller.id, notice));
    Ok(())
}
