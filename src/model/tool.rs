//! A tool call. It is stored in this form, so change it only by adding.

use serde::{Deserialize, Serialize};

use super::ids::Seq;

/// How much of a tool call's output is kept.
pub const TOOL_OUTPUT_LIMIT: usize = 1 << 20;
/// Leaves room for the mark of a cut, so that cutting again changes nothing.
pub const CUT_MARK_BYTES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub verb: Verb,
    pub progress: Progress,
    /// The command, or the arguments.
    pub input: String,
    pub output: Vec<ToolOutput>,
    /// The files that it names: relative to the project, or from `~` or `/`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The entry of the subagent that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Seq>,
}

/// What a call does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Read,
    Search,
    Edit,
    Write,
    Delete,
    Move,
    Run,
    Fetch,
    /// Starts a subagent.
    Agent,
    /// Puts a plan, in Markdown, up for approval.
    Plan,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// Set when the text is a unified diff of this file.
    pub diff_of: Option<String>,
    pub text: String,
}

/// A tool call, or the parts of one that changed.
#[derive(Debug, Default)]
pub struct ToolPatch {
    pub id: String,
    /// The id of the subagent's call.
    pub parent: Option<String>,
    pub title: Option<String>,
    pub verb: Option<Verb>,
    pub progress: Option<Progress>,
    pub input: Option<String>,
    pub files: Option<Vec<String>>,
    pub output: Option<Vec<ToolOutput>>,
    /// Goes on the end of the output.
    pub more_output: Option<String>,
}

impl Verb {
    pub fn word(self) -> &'static str {
        match self {
            Self::Read => "Read",
            Self::Search => "Search",
            Self::Edit => "Edit",
            Self::Write => "Write",
            Self::Delete => "Delete",
            Self::Move => "Move",
            Self::Run => "Run",
            Self::Fetch => "Fetch",
            Self::Agent => "Agent",
            Self::Plan | Self::Other => "",
        }
    }

    /// The words with which an agent's own title can say the same.
    fn synonyms(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["read", "reading"],
            Self::Search => &["search", "searching", "grep", "glob", "find"],
            Self::Edit | Self::Write => &["edit", "editing", "write", "writing", "update"],
            Self::Delete => &["delete", "deleting"],
            Self::Move => &["move", "moving"],
            Self::Fetch => &["fetch", "fetching"],
            Self::Run => &["run"],
            Self::Agent | Self::Plan | Self::Other => &[],
        }
    }

    pub fn can_write(self) -> bool {
        !matches!(self, Self::Read | Self::Search | Self::Fetch | Self::Plan)
    }

    pub fn changes_files(self) -> bool {
        matches!(self, Self::Edit | Self::Write | Self::Delete | Self::Move)
    }
}

impl Progress {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

impl ToolOutput {
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            diff_of: None,
            text: text.into(),
        }
    }
}

impl ToolCall {
    /// What the verb applies to: the files, or else the agent's title without a verb of its own.
    pub fn object(&self, title: &str) -> String {
        if matches!(self.verb, Verb::Read | Verb::Edit | Verb::Write | Verb::Delete) && !self.files.is_empty() {
            return self.files.join(", ");
        }
        let (first, rest) = title.split_once(' ').unwrap_or((title, ""));
        let repeats_verb = self.verb.synonyms().iter().any(|word| word.eq_ignore_ascii_case(first));
        if repeats_verb { rest } else { title }.to_owned()
    }

    pub fn headline(&self, title: &str) -> String {
        format!("{} {}", self.verb.word(), self.object(title)).trim().to_owned()
    }

    pub fn bytes(&self) -> usize {
        self.input.len() + self.output.iter().map(|output| output.text.len()).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_has_one_verb() {
        for (verb, files, title, headline) in [
            (Verb::Write, &["b.txt"][..], "Writing to b.txt", "Write b.txt"),
            (Verb::Edit, &["a", "b"], "Editing files", "Edit a, b"),
            (Verb::Edit, &[], "Write b.txt", "Edit b.txt"),
            (Verb::Search, &["src"], "grep \"foo\"", "Search \"foo\""),
            (Verb::Run, &[], "runner --all", "Run runner --all"),
            (Verb::Other, &[], "Ask the oracle", "Ask the oracle"),
        ] {
            let files = files.iter().map(|file| file.to_string()).collect();
            let call = ToolCall {
                verb,
                files,
                ..ToolCall::default()
            };
            assert_eq!(call.headline(title), headline);
        }
    }
}
