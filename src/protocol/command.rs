//! The one table of slash commands, for every front end.

use crate::util::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Project,
    Projects,
    Status,
    Clear,
    Cancel,
    Close,
    Queue,
    Mode,
    Model,
    Agent,
    Login,
    Resume,
    Search,
    Export,
    Delete,
    Worktree,
    Diff,
    Mirror,
    Kill,
    Help,
    Quit,
}

pub struct Spec {
    pub command: Command,
    pub name: &'static str,
    pub arguments: &'static str,
    pub does: &'static str,
}

const fn spec(command: Command, name: &'static str, arguments: &'static str, does: &'static str) -> Spec {
    Spec { command, name, arguments, does }
}

#[rustfmt::skip]
pub const COMMANDS: &[Spec] = &[
    spec(Command::Project, "project", "QUERY", "switch to a project; - is the previous one"),
    spec(Command::Projects, "projects", "", "list open and recent projects"),
    spec(Command::Status, "status", "", "show this project's agent, mode, usage and queue"),
    spec(Command::Clear, "clear", "", "start a fresh conversation"),
    spec(Command::Cancel, "cancel", "", "stop the turn"),
    spec(Command::Close, "close", "", "close the tab and its agent"),
    spec(Command::Queue, "queue", "[run|drop [N]]", "show, release or drop the queue"),
    spec(Command::Mode, "mode", "[MODE]", "list or set the agent's modes"),
    spec(Command::Model, "model", "[[OPTION] VALUE]", "list or set the model, and the agent's other options"),
    spec(Command::Agent, "agent", "[AGENT]", "list agents, or change this project's"),
    spec(Command::Login, "login", "[METHOD]", "log the agent in"),
    spec(Command::Resume, "resume", "[N]", "list earlier conversations, or reopen one"),
    spec(Command::Search, "search", "TEXT", "search every conversation"),
    spec(Command::Export, "export", "[FILE]", "write this conversation as Markdown"),
    spec(Command::Delete, "delete", "[N]", "delete this conversation, or an earlier one, for good"),
    spec(Command::Worktree, "worktree", "[BRANCH|list|remove]", "list worktrees, go to a branch's, or remove this one"),
    spec(Command::Diff, "diff", "", "show the project's uncommitted changes"),
    spec(Command::Mirror, "mirror", "on|off", "copy this project's desk turns to Telegram, or not"),
    spec(Command::Kill, "kill", "", "restart the core"),
    spec(Command::Help, "help", "", "show help"),
    spec(Command::Quit, "quit", "", "leave the terminal"),
];

impl Spec {
    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}

impl Command {
    /// Whether it works with the project's agent, so that a script must open the project first.
    pub fn needs_agent(self) -> bool {
        matches!(self, Self::Clear | Self::Mode | Self::Model | Self::Agent | Self::Login | Self::Resume)
    }

    pub fn is_about_one_project(self) -> bool {
        !matches!(self, Self::Project | Self::Projects | Self::Search | Self::Kill | Self::Help | Self::Quit)
    }

    /// Whether its reply acknowledges something that has to be on disk first.
    pub fn changes_state(self) -> bool {
        !matches!(
            self,
            Self::Projects
                | Self::Status
                | Self::Search
                | Self::Diff
                | Self::Cancel
                | Self::Kill
                | Self::Help
                | Self::Quit
        )
    }

    /// Whether it can change where the next keys belong.
    pub fn moves(self) -> bool {
        matches!(self, Self::Project | Self::Clear | Self::Close | Self::Agent | Self::Worktree)
    }
}

pub enum Line<'a> {
    Prompt,
    Command(&'static Spec, &'a str),
    /// A `/word` that is not Friday's. It may be the agent's.
    Unknown(&'a str),
}

impl Line<'_> {
    pub fn command(&self) -> Option<Command> {
        if let Self::Command(spec, _) = self { Some(spec.command) } else { None }
    }
}

pub fn parse(text: &str) -> Line<'_> {
    let Some(rest) = text.trim().strip_prefix('/') else {
        return Line::Prompt;
    };
    let (word, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let in_word = |c: char| c.is_alphanumeric() || "-_:".contains(c);
    if word.is_empty() || !word.chars().all(in_word) {
        return Line::Prompt;
    }
    match COMMANDS.iter().find(|spec| spec.name.eq_ignore_ascii_case(word)) {
        Some(spec) => Line::Command(spec, argument.trim()),
        None => Line::Unknown(word),
    }
}

/// The reply to a `/word` that neither Friday nor the agent knows.
pub fn suggest<'a>(word: &str, agents: impl Iterator<Item = &'a str>) -> String {
    let word = excerpt(word, 64);
    let names = COMMANDS.iter().map(|spec| spec.name).chain(agents);
    let scored = names.map(|name| (strsim::damerau_levenshtein(&word.to_lowercase(), name), name));
    let close = scored.filter(|(distance, name)| *distance <= 2 || name.starts_with(&word));
    match close.min_by_key(|(distance, _)| *distance) {
        Some((_, name)) => format!("Unknown command /{word}. Did you mean /{name}?"),
        None => format!("Unknown command /{word}. /help lists the commands."),
    }
}

pub fn help() -> String {
    let line = |spec: &Spec| format!("{} — {}", spec.usage(), spec.does);
    COMMANDS.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_at_the_start_is_a_prompt() {
        assert!(matches!(parse("/etc/hosts is wrong"), Line::Prompt));
        assert!(matches!(parse("/notes.txt?"), Line::Prompt));
        assert!(matches!(parse(" /Project  a b "), Line::Command(spec, "a b") if spec.name == "project"));
        assert!(matches!(parse("/review:all now"), Line::Unknown("review:all")));
    }

    #[test]
    fn a_slip_gets_the_nearest_name() {
        let reply = |word| suggest(word, ["compact"].into_iter());
        assert_eq!(reply("porject"), "Unknown command /porject. Did you mean /project?");
        assert_eq!(reply("compat"), "Unknown command /compat. Did you mean /compact?");
        assert_eq!(reply("zzzzzz"), "Unknown command /zzzzzz. /help lists the commands.");
    }
}
