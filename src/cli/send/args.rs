//! The arguments of `friday send`.

use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// A prompt or a slash command. A last - reads standard input: as the prompt, or as data to go with it
    #[arg(required = true)]
    pub text: Vec<String>,

    /// Where to send it, in place of the current project
    #[arg(long, value_name = "QUERY")]
    pub project: Option<String>,

    /// Run the prompt in a fresh conversation, whose tab closes at the end
    #[arg(long)]
    pub new: bool,

    /// Send it to this conversation, as --json and `friday status --json` name it
    #[arg(long, value_name = "ID", conflicts_with_all = ["new", "project"])]
    pub conversation: Option<i64>,

    /// The agent's mode in a --new conversation
    #[arg(long, requires = "new", conflicts_with = "conversation")]
    pub mode: Option<String>,

    /// Cancel the turn and exit with 1 after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, conflicts_with = "no_wait")]
    pub timeout: Option<Duration>,

    /// Return once the prompt is stored
    #[arg(long)]
    pub no_wait: bool,

    /// Print {"conversation", "project", "answer", "outcome"}, and "rejected" if approvals were rejected
    #[arg(long)]
    pub json: bool,

    /// Trust the agent settings found in the project's folder, and agree to the commands of .friday.toml
    #[arg(long)]
    pub trust: bool,

    /// Agree when a command asks before it deletes, overwrites or lands
    #[arg(long)]
    pub yes: bool,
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
