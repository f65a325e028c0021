//! The names of the slash commands, and their help.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::util::text::excerpt;

/// The name of a slash command. The user types the variant's name in lower case, after a slash. The help lists the
/// commands in the order of the variants.
///
/// To add a slash command, add a variant here. The compiler then reports where to add its help row and its parsing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum CommandName {
    Project,
    New,
    Diff,
    Undo,
    Task,
    Steer,
    Cancel,
    Queue,
    Jobs,
    Until,
    Retry,
    Redo,
    Rewind,
    Fork,
    Critique,
    Land,
    File,
    Overview,
    Projects,
    Worktree,
    Title,
    Clear,
    Close,
    Resume,
    Search,
    Export,
    Delete,
    Status,
    Mode,
    Model,
    Agent,
    Login,
    Limit,
    Mirror,
    Kill,
    Help,
    Quit,
}

/// A section of the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub enum CommandGroup {
    Start,
    DuringTurn,
    AfterTurn,
    Conversations,
    Agent,
    Friday,
}

pub struct CommandHelp {
    pub group: CommandGroup,
    pub name: &'static str,
    /// The arguments, as the help shows them. If this is empty, the parser refuses any argument.
    pub arguments: &'static str,
    pub does: &'static str,
}

impl CommandName {
    /// Returns the command with this name, ignoring letter case.
    pub fn find(word: &str) -> Option<Self> {
        Self::iter().find(|name| word.eq_ignore_ascii_case(name.into()))
    }

    /// Returns true if the command closes, deletes or lands something. Friday never suggests such a command for a
    /// mistyped word, because the user might run the suggestion by accident.
    fn is_drastic(self) -> bool {
        matches!(
            self,
            Self::Clear | Self::Close | Self::Delete | Self::Kill | Self::Land | Self::Quit
        )
    }

    #[rustfmt::skip]
    pub fn help(self) -> CommandHelp {
        use CommandGroup::{AfterTurn, Agent, Conversations, DuringTurn, Friday, Start};

        let row = |group, arguments, does| CommandHelp { group, name: self.into(), arguments, does };
        match self {
            Self::Project => row(Start, "QUERY", "switch to a project; a dash as QUERY means the previous one"),
            Self::New => row(Start, "[PROMPT]", "open another conversation in this folder"),
            Self::Diff =>
                row(Start, "[turn|branch|send]", "review the uncommitted changes, the last turn or the branch, or send your comments"),
            Self::Undo => row(Start, "[named] [rest]", "undo the last turn's changes to the files"),
            Self::Task => row(Start, "PROMPT", "start a task in a new worktree, and stay where you are"),

            Self::Steer => row(DuringTurn, "[TEXT]", "send this text, or the queued prompts, into the running turn"),
            Self::Cancel => row(DuringTurn, "", "stop the running turn"),
            Self::Queue => row(DuringTurn, "[run|drop [N]]", "show the queued prompts, run paused ones, or drop them"),
            Self::Jobs =>
                row(DuringTurn, "[N|stop [N]|resume]", "list background jobs and timers, show a job's output, or stop one"),

            Self::Until =>
                row(AfterTurn, "[COMMAND]", "run a check, and have the agent fix failures until it passes"),
            Self::Retry => row(AfterTurn, "", "continue a turn that failed or is paused at a usage limit"),
            Self::Redo => row(AfterTurn, "", "restore what was undone or reverted"),
            Self::Rewind => row(AfterTurn, "[N]", "list your prompts, or rewind the conversation and the files"),
            Self::Fork => row(AfterTurn, "[AGENT]", "continue in a copy of this conversation in a new tab"),
            Self::Critique => row(AfterTurn, "[AGENT]", "get a second opinion on the changes, from an agent that only reads"),
            Self::Land =>
                row(AfterTurn, "[pr] [--message TEXT]", "put this worktree's commits on its base branch, or open a pull request"),
            Self::File => row(AfterTurn, "PATH", "send a file from this project to your phone"),

            Self::Overview => row(Conversations, "", "show what every open conversation is doing"),
            Self::Projects => row(Conversations, "", "list open and recent projects"),
            Self::Worktree =>
                row(Conversations, "[BRANCH [PROMPT]|list|remove]", "list worktrees, open one for a branch, or remove this one"),
            Self::Title => row(Conversations, "TEXT", "name this conversation"),
            Self::Clear => row(Conversations, "", "start a new conversation in this tab"),
            Self::Close => row(Conversations, "", "close this tab and stop its agent"),
            Self::Resume => row(Conversations, "[N]", "list earlier conversations, or reopen one"),
            Self::Search => row(Conversations, "TEXT", "search every conversation"),
            Self::Export => row(Conversations, "[FILE]", "save this conversation as a Markdown file"),
            Self::Delete => row(Conversations, "[N]", "permanently delete this conversation, or an earlier one"),

            Self::Status => row(Agent, "", "show this conversation's agent, mode, usage and queue"),
            Self::Mode => row(Agent, "[MODE]", "list or set the agent's modes"),
            Self::Model => row(Agent, "[[OPTION] VALUE]", "list or set the model, and the agent's other options"),
            Self::Agent => row(Agent, "[AGENT]", "list the agents, or change this project's agent"),
            Self::Login => row(Agent, "[METHOD]", "log in to the agent's account"),
            Self::Limit => row(Agent, "[wait|stop|AGENT]", "choose what happens to work that is paused at a usage limit"),

            Self::Mirror =>
                row(Friday, "on|off", "choose whether this repository's terminal turns are copied to Telegram"),
            Self::Kill => row(Friday, "", "restart Friday's background process"),
            Self::Help => row(Friday, "", "show this help"),
            Self::Quit => row(Friday, "", "close Friday in this terminal"),
        }
    }
}

impl CommandGroup {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Start => "Start here",
            Self::DuringTurn => "During a turn",
            Self::AfterTurn => "After a turn",
            Self::Conversations => "Conversations",
            Self::Agent => "The agent",
            Self::Friday => "Friday",
        }
    }

    pub fn commands(self) -> impl Iterator<Item = CommandHelp> {
        commands().filter(move |command| command.group == self)
    }
}

/// Returns the help row of every slash command.
pub fn commands() -> impl Iterator<Item = CommandHelp> {
    CommandName::iter().map(CommandName::help)
}

impl CommandHelp {
    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}

pub fn help_text() -> String {
    let mut text = String::new();
    for group in CommandGroup::all() {
        text += &format!("\n\n{}", group.title());
        text.extend(
            group
                .commands()
                .map(|command| format!("\n{} — {}", command.usage(), command.does)),
        );
    }
    text.trim_start().to_owned()
}

/// Returns the reply to a `/word` that neither Friday nor the agent knows. `agents` names the agent's commands.
pub fn suggest_command<'a>(word: &str, agents: impl Iterator<Item = &'a str>) -> String {
    let word = excerpt(word, 64);
    match closest_command(&word.to_lowercase(), agents) {
        Some(name) => format!("Unknown command /{word}. Did you mean /{name}?"),
        None => format!("Unknown command /{word}. Run /help to list the commands."),
    }
}

/// Returns the command that the user probably meant by `word`, which must be in lower case.
fn closest_command<'a>(word: &str, agents: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // The user may have meant a command that is never suggested, such as `/clear` for "cl". Any other suggestion would
    // then mislead them.
    if CommandName::iter().any(|name| name.is_drastic() && <&str>::from(name).starts_with(word)) {
        return None;
    }
    let names = commands().map(|command| command.name).chain(agents);
    let names = names.filter(|name| !CommandName::find(name).is_some_and(CommandName::is_drastic));
    let scored = names.map(|name| (strsim::damerau_levenshtein(word, name), name));
    let close = scored.filter(|(distance, name)| *distance <= 2 || name.starts_with(word));
    let best = close.min_by_key(|(distance, name)| (!name.starts_with(word), *distance));
    best.map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_that_closes_deletes_or_lands_is_suggested() {
        for (word, drastic) in [
            ("lint", "/land"),
            ("lang", "/land"),
            ("clone", "/close"),
            ("clean", "/clear"),
            ("del", "/delete"),
            ("skill", "/kill"),
            ("edit", "/quit"),
        ] {
            let reply = suggest_command(word, ["clear"].into_iter());
            assert!(!reply.contains(drastic), "{reply}");
        }
    }

    #[test]
    fn a_slip_gets_the_nearest_name() {
        let reply = |word| suggest_command(word, ["compact", "mcp", "claude-api"].into_iter());
        assert_eq!(reply("cl"), "Unknown command /cl. Run /help to list the commands.");
        assert_eq!(reply("porject"), "Unknown command /porject. Did you mean /project?");
        assert_eq!(reply("Comp"), "Unknown command /Comp. Did you mean /compact?");
        assert_eq!(reply("compat"), "Unknown command /compat. Did you mean /compact?");
        assert_eq!(
            reply("zzzzzz"),
            "Unknown command /zzzzzz. Run /help to list the commands."
        );
    }
}
