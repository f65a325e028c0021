//! The arguments of `friday send`.

use std::num::ParseIntError;
use std::str::FromStr;
use std::time::Duration;

use crate::model::ConversationId;

#[derive(clap::Args)]
pub struct Args {
    /// A prompt or a slash command. End with - to read standard input, either as the whole prompt or as data to add to
    /// it
    #[arg(required = true)]
    pub text: Vec<String>,

    /// Send the text to the project that matches QUERY, instead of the current project. HOST:QUERY names a project
    /// on one of the machines in the `hosts` setting
    #[arg(long, value_name = "QUERY")]
    pub project: Option<String>,

    /// Run the prompt in a new conversation, whose tab closes when the turn ends
    #[arg(long)]
    pub new: bool,

    /// Send the text to the conversation with this id. `friday status --json` lists the ids. HOST:ID names a
    /// conversation on another machine
    #[arg(long, value_name = "ID", conflicts_with_all = ["new", "project"])]
    pub conversation: Option<NamedConversation>,

    /// Set the agent's mode in the conversation that --new opens
    #[arg(long, requires = "new", conflicts_with = "conversation")]
    pub mode: Option<String>,

    /// Cancel the turn and exit with status 1 after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, conflicts_with = "no_wait")]
    pub timeout: Option<Duration>,

    /// Exit as soon as the prompt is stored, without waiting for the answer
    #[arg(long)]
    pub no_wait: bool,

    /// Print JSON with the keys "conversation", "project", "answer" and "outcome". It also has "rejected" if
    /// approvals were rejected, and "resets_at" at a usage limit
    #[arg(long)]
    pub json: bool,

    /// Trust the agent settings in the project's folder, and allow the commands in .friday.toml and of /until
    #[arg(long)]
    pub trust: bool,

    /// Answer yes when a command asks before it deletes or overwrites something, or lands or pushes a branch
    #[arg(long)]
    pub yes: bool,

    /// Let /land and /land pr commit all uncommitted changes first, including new files
    #[arg(long)]
    pub commit: bool,
}

/// A conversation's id, which may have the name of a machine in front, as in `devbox:12`.
#[derive(Clone)]
pub struct NamedConversation {
    pub text: String,
    pub id: ConversationId,
}

impl FromStr for NamedConversation {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let number = text.split_once(':').map_or(text, |(_, number)| number);
        Ok(Self {
            text: text.to_owned(),
            id: ConversationId(number.parse()?),
        })
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("give a number of seconds above 0, such as 90 or 2.5")
}
