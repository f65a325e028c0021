//! The slash commands, for every front end.

use serde::{Deserialize, Serialize};

use crate::model::{AgentCommand, DiffScope, PromptId, UndoScope};
use crate::util::text::excerpt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Project(String),
    PreviousProject,
    Projects,
    New(Option<NewPrompt>),
    Title(String),
    Overview,
    Status,
    Clear,
    /// Without a prompt, the queued ones.
    Steer(Option<NewPrompt>),
    Cancel,
    Close,
    Queue(QueueCommand),
    Jobs(JobsCommand),
    Mode(Option<String>),
    Model(Option<String>),
    Agent(Option<AgentCommand>),
    Login(Option<String>),
    Resume(Option<usize>),
    Search(String),
    Export(Option<Name>),
    Delete(Option<usize>),
    Worktree(WorktreeCommand),
    Diff(DiffScope),
    /// With a prompt, it only works if that prompt's turn is the next to be undone.
    Undo(Option<PromptId>),
    UndoPart(UndoScope),
    Redo,
    Land,
    Rewind(Option<usize>),
    Fork(Option<AgentCommand>),
    Mirror(Option<bool>),
    Kill,
    Help,
    Quit,
}

/// Sending one `id` twice queues the prompt once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPrompt {
    pub id: PromptId,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum QueueCommand {
    Show,
    Run,
    DropAll,
    /// Counted from 1.
    Drop(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobsCommand {
    List,
    Resume,
    StopAll,
    /// Stops the timer at this place in the list, counted from 1.
    Stop(usize),
    /// Stops the timer that a button was made for, even if the list has changed since.
    StopById(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeCommand {
    List,
    Remove,
    Open(Name, Option<NewPrompt>),
}

/// The name of a file or a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    /// It is not quoted, and reads like a sentence or a subcommand.
    pub is_doubtful: bool,
}

impl Command {
    /// Whether it works with an agent, so that the project must be opened first.
    pub fn needs_agent(&self) -> bool {
        matches!(
            self,
            Self::Clear
                | Self::Mode(_)
                | Self::Model(_)
                | Self::Agent(_)
                | Self::Login(_)
                | Self::Resume(_)
                | Self::Fork(_)
                | Self::Land
        )
    }

    /// `/project` and its like are typed in one conversation, but are about none.
    pub fn is_global(&self) -> bool {
        matches!(
            self,
            Self::Project(_)
                | Self::PreviousProject
                | Self::Projects
                | Self::Overview
                | Self::Search(_)
                | Self::Kill
                | Self::Help
                | Self::Quit
        )
    }

    /// Whether the user expects to be in another conversation after it, with this one left as it is.
    pub fn is_switch(&self) -> bool {
        matches!(
            self,
            Self::Project(_)
                | Self::PreviousProject
                | Self::New(_)
                | Self::Fork(_)
                | Self::Resume(Some(_))
                | Self::Worktree(WorktreeCommand::Open(..) | WorktreeCommand::Remove)
        )
    }

    /// Whether it can change where the next keys belong.
    pub fn may_move(&self) -> bool {
        self.is_switch() || matches!(self, Self::Clear | Self::Close | Self::Agent(_))
    }
}

pub struct CommandHelp {
    pub name: &'static str,
    pub arguments: &'static str,
    pub does: &'static str,
}

const fn help(name: &'static str, arguments: &'static str, does: &'static str) -> CommandHelp {
    CommandHelp { name, arguments, does }
}

#[rustfmt::skip]
pub const COMMAND_GROUPS: &[(&str, &[CommandHelp])] = &[
    ("Start here", &[
        help("project", "QUERY", "switch to a project; - is the previous one"),
        help("new", "[PROMPT]", "open another conversation in this folder"),
        help("diff", "[turn|branch]", "review what is uncommitted, the last turn, or the whole branch"),
        help("undo", "[named] [rest]", "undo what the last turn did to the files"),
        help("worktree", "[BRANCH [PROMPT]|list|remove]", "list worktrees, go to a branch's, or remove this one"),
    ]),
    ("During a turn", &[
        help("steer", "[TEXT]", "put this, or the queued prompts, into the running turn"),
        help("cancel", "", "stop the turn"),
        help("queue", "[run|drop [N]]", "show, release or drop the queue"),
        help("jobs", "[stop [N]|resume]", "list background jobs and timers, or stop or resume timers"),
    ]),
    ("After it", &[
        help("redo", "", "restore what was undone or reverted"),
        help("rewind", "[N]", "list the prompts, or return files and conversation to before one"),
        help("fork", "[AGENT]", "go on with a copy of this conversation in a new tab"),
        help("land", "", "put this worktree's commits on its base branch, and tidy up"),
    ]),
    ("Conversations", &[
        help("overview", "", "show what every open conversation is doing"),
        help("projects", "", "list open and recent projects"),
        help("title", "TEXT", "name this conversation"),
        help("clear", "", "start a fresh conversation in this tab"),
        help("close", "", "close the tab and its agent"),
        help("resume", "[N]", "list earlier conversations, or reopen one"),
        help("search", "TEXT", "search every conversation"),
        help("export", "[FILE]", "write this conversation as Markdown"),
        help("delete", "[N]", "delete this conversation, or an earlier one, for good"),
    ]),
    ("The agent", &[
        help("status", "", "show this conversation's agent, mode, usage and queue"),
        help("mode", "[MODE]", "list or set the agent's modes"),
        help("model", "[[OPTION] VALUE]", "list or set the model, and the agent's other options"),
        help("agent", "[AGENT]", "list agents, or change this project's"),
        help("login", "[METHOD]", "log the agent in"),
    ]),
    ("Friday", &[
        help("mirror", "on|off", "copy this repository's desk turns to Telegram, or not"),
        help("kill", "", "restart the core"),
        help("help", "", "show help"),
        help("quit", "", "leave the terminal"),
    ]),
];

pub fn commands() -> impl Iterator<Item = &'static CommandHelp> {
    COMMAND_GROUPS.iter().flat_map(|(_, commands)| *commands)
}

impl CommandHelp {
    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}

pub fn help_text() -> String {
    let mut text = String::new();
    for (title, commands) in COMMAND_GROUPS {
        text += &format!("\n\n{title}");
        text.extend(
            commands
                .iter()
                .map(|command| format!("\n{} — {}", command.usage(), command.does)),
        );
    }
    text.trim_start().to_owned()
}

/// The reply to a `/word` that neither Friday nor the agent knows.
pub fn suggest_command<'a>(word: &str, agents: impl Iterator<Item = &'a str>) -> String {
    let word = excerpt(word, 64);
    let names = commands().map(|command| command.name).chain(agents);
    let scored = names.map(|name| (strsim::damerau_levenshtein(&word.to_lowercase(), name), name));
    let close = scored.filter(|(distance, name)| *distance <= 2 || name.starts_with(&word));
    match close.min_by_key(|(distance, _)| *distance) {
        Some((_, name)) => format!("Unknown command /{word}. Did you mean /{name}?"),
        None => format!("Unknown command /{word}. /help lists the commands."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_gets_the_nearest_name() {
        let reply = |word| suggest_command(word, ["compact"].into_iter());
        assert_eq!(reply("porject"), "Unknown command /porject. Did you mean /project?");
        assert_eq!(reply("compat"), "Unknown command /compat. Did you mean /compact?");
        assert_eq!(reply("zzzzzz"), "Unknown command /zzzzzz. /help lists the commands.");
    }
}
