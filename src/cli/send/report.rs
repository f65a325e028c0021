//! The output of `friday send`. It prints the answer as it arrives or, with `--json`, all at once at the end.

use std::io;
use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::output::{ExitStatus, print_json};
use crate::model::{ConversationId, Host, Project};
use crate::util::text::sanitize;
use crate::util::time::Timestamp;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SendOutcome {
    Done,
    Failed,
    Cancelled,
    Queued,
}

impl SendOutcome {
    pub fn exit_status(self) -> ExitStatus {
        match self {
            Self::Done | Self::Queued => ExitStatus::Done,
            Self::Failed | Self::Cancelled => ExitStatus::Failed,
        }
    }
}

pub struct Report {
    /// The machine of the conversation and the project, unless that is this machine.
    host: Option<Host>,
    conversation: Option<ConversationId>,
    project: Option<Project>,
    /// The answer so far. It is `None` unless the output is JSON.
    answer: Option<String>,
    /// The titles of the approvals that were rejected because no user was available to answer them.
    rejected: Vec<String>,
    /// The value of the key `resets_at`. It is only set at a usage limit, and is null if the time is not known.
    resets_at: Option<Value>,
}

impl Report {
    pub fn new(as_json: bool) -> Self {
        Self {
            host: None,
            conversation: None,
            project: None,
            answer: as_json.then(String::new),
            rejected: Vec::new(),
            resets_at: None,
        }
    }

    pub fn set_host(&mut self, host: Host) {
        self.host = Some(host);
    }

    /// Puts the host's name in front of a path or an id, so that the result can be passed to `friday send` again.
    pub fn qualify(&self, name: &str) -> String {
        self.host
            .as_ref()
            .map_or_else(|| name.to_owned(), |host| host.qualify(name))
    }

    pub fn set_project(&mut self, project: Project) {
        self.project = Some(project);
    }

    pub fn set_conversation(&mut self, conversation: ConversationId) {
        self.conversation = Some(conversation);
    }

    pub fn set_limit(&mut self, resets_at: Option<Timestamp>) {
        self.resets_at = Some(resets_at.map(Timestamp::rfc_3339).into());
    }

    pub fn add_rejected(&mut self, title: String) {
        self.rejected.push(title);
    }

    pub fn add(&mut self, text: &str) -> io::Result<()> {
        if let Some(answer) = &mut self.answer {
            answer.push_str(text);
            return Ok(());
        }
        let mut out = io::stdout();
        // Drop a final carriage return, because a chunk can end in the middle of a Windows line ending.
        out.write_all(sanitize(text.strip_suffix('\r').unwrap_or(text)).as_bytes())?;
        out.flush()
    }

    pub fn add_line(&mut self, text: &str) -> io::Result<()> {
        self.add(&format!("{text}\n"))
    }

    pub fn finish(self, outcome: SendOutcome) -> io::Result<()> {
        let Some(answer) = &self.answer else { return Ok(()) };
        let mut report = json!({
            "conversation": self.conversation.map(|id| self.qualify(&id.to_string())),
            "project": self.project.as_ref().map(|project| self.qualify(&project.shown)),
            "answer": answer.trim_end_matches('\n'),
            "outcome": outcome,
        });
        if !self.rejected.is_empty() {
            report["rejected"] = self.rejected.into();
        }
        if let Some(resets_at) = self.resets_at.filter(|_| outcome != SendOutcome::Done) {
            report["resets_at"] = resets_at;
        }
        print_json(&report)
    }
}
