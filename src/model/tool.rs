//! A tool call. These types are stored in the database, so never rename or remove a field or variant.

use serde::{Deserialize, Serialize};

use super::ids::Seq;

/// The most bytes of a tool call's output that are kept.
pub const TOOL_OUTPUT_LIMIT: usize = 1 << 20;
/// The number of bytes that are reserved for the "bytes cut" mark in a shortened output. The output and the mark then
/// fit the limit together, so the output is not shortened a second time.
pub const CUT_MARK_BYTES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub verb: Verb,
    pub progress: Progress,
    /// The command line that the tool runs, or the tool's arguments.
    pub input: String,
    pub output: Vec<ToolOutput>,
    /// The files that the call names. Each path is relative to the project, or starts with `~` or `/`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The transcript entry of the subagent that made this call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Seq>,
}

/// The kind of action that a tool call performs.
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
    /// Asks the user to approve a plan, which is written in Markdown.
    Plan,
    /// A reviewer that Friday runs for `/critique`.
    Critique,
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
    /// The path of a file, if `text` is a unified diff of that file.
    pub diff_of: Option<String>,
    pub text: String,
}

/// A new tool call, or an update to an existing one. Fields that are `None` have not changed.
#[derive(Debug, Default)]
pub struct ToolPatch {
    pub id: String,
    /// The id of the call that started the subagent, if a subagent made this call.
    pub parent: Option<String>,
    pub title: Option<String>,
    pub verb: Option<Verb>,
    pub progress: Option<Progress>,
    pub input: Option<String>,
    pub files: Option<Vec<String>>,
    pub output: Option<Vec<ToolOutput>>,
    /// Text to append to the existing output.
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
            Self::Plan | Self::Critique | Self::Other => "",
        }
    }

    /// Returns the words that agents use for this verb in the titles of their tool calls.
    fn synonyms(self) -> &'static [&'static str] {
        match self {
            Self::Read => &["read", "reading"],
            Self::Search => &["search", "searching", "grep", "glob", "find"],
            Self::Edit | Self::Write => &["edit", "editing", "write", "writing", "update"],
            Self::Delete => &["delete", "deleting"],
            Self::Move => &["move", "moving"],
            Self::Fetch => &["fetch", "fetching"],
            Self::Run => &["run"],
            Self::Agent | Self::Plan | Self::Critique | Self::Other => &[],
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
    /// Returns the text that follows the verb in a tool call's headline. For a call that reads, writes or deletes
    /// files, the text is the list of files. For other calls, it is the agent's title, without its first word if that
    /// word only repeats the verb.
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

    /// Returns the Markdown of the plan that this call proposes, if it has one.
    pub fn plan(&self) -> Option<&str> {
        let output = self.output.first().filter(|_| self.verb == Verb::Plan)?;
        Some(&output.text)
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
