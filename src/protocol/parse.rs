//! Turns the text that the user typed into an action. Slash commands are parsed here and nowhere else.

use std::str::FromStr;

use super::command::{
    Command, JobRef, JobsCommand, LandingKind, LimitCommand, Name, NewPrompt, QueueCommand, WorktreeCommand,
};
use super::help::CommandName;
use super::reply::{Outcome, Reply};
use super::request::Action;
use crate::model::{DiffScope, OnConflict, PromptId, UndoFiles, UndoScope};
use crate::util::text::unquote;

/// Words that look like subcommands. A user who types such a word after `/worktree` probably does not want a branch
/// with that name.
const WORKTREE_VERBS: &str = "add back clean cleanup close create del delete diff done drop exit help land list lock merge \
                              move new open prune rebase remove repair rm status switch unlock";

/// Splits a text that starts with `/word` into the word and the rest. Returns `None` for any other text, such as a
/// path.
pub fn slash_word(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim().strip_prefix('/')?;
    let (word, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_word = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    is_word.then_some((word, argument.trim()))
}

/// Returns whether the text starts with one of Friday's own commands.
pub fn is_own_command(text: &str) -> bool {
    slash_word(text).is_some_and(|(word, _)| CommandName::find(word).is_some())
}

/// Parses the user's input. If the input is a prompt or contains one, that prompt gets `id`. If a command is used
/// wrongly, the error is the reply to show.
pub fn parse_input(text: &str, id: PromptId) -> Result<Action, Box<Reply>> {
    let prompt = || NewPrompt {
        id,
        text: text.to_owned(),
    };
    let Some((word, argument)) = slash_word(text) else {
        return Ok(Action::Prompt(prompt()));
    };
    let Some(name) = CommandName::find(word) else {
        return Ok(Action::AgentCommand(prompt()));
    };
    let help = name.help();
    if help.arguments.is_empty() && !argument.is_empty() {
        return Err(Reply::new(
            format!("/{} takes no arguments.", help.name),
            Outcome::NotACommand(prompt()),
        )
        .into());
    }
    let usage = || format!("Usage: {}", help.usage());
    match parse_command(name, argument, id) {
        Some(command) => Ok(Action::Command(command)),
        // `/land` is usually typed alone, so a text such as `/land is slow` is probably meant for the agent.
        None if matches!(name, CommandName::Land) => Err(Reply::new(usage(), Outcome::NotACommand(prompt())).into()),
        None => Err(Reply::failed(usage()).into()),
    }
}

/// Parses the argument of the command `name`. Returns `None` if the argument is not valid for that command.
fn parse_command(name: CommandName, argument: &str, id: PromptId) -> Option<Command> {
    let given = (!argument.is_empty()).then_some(argument);
    let unquoted = given.map(|argument| unquote(argument).to_owned());
    let prompt = || {
        given.map(|text| NewPrompt {
            id,
            text: text.to_owned(),
        })
    };
    Some(match name {
        CommandName::Project if argument == "-" => Command::PreviousProject,
        CommandName::Project => Command::Project(argument.to_owned()),
        CommandName::Projects => Command::Projects,
        CommandName::New => Command::New(prompt()),
        CommandName::Task => Command::Task(prompt()),
        CommandName::Steer => Command::Steer(prompt()),
        CommandName::Title => Command::Title(unquoted.filter(|title| !title.is_empty())?),
        CommandName::Overview => Command::Overview,
        CommandName::Status => Command::Status,
        CommandName::Clear => Command::Clear,
        CommandName::Cancel => Command::Cancel,
        CommandName::Close => Command::Close,
        CommandName::Queue => Command::Queue(queue_command(argument)?),
        CommandName::Jobs => Command::Jobs(jobs_command(argument)?),
        CommandName::Mode => Command::Mode(unquoted),
        CommandName::Model => Command::Model(unquoted),
        CommandName::Agent => Command::Agent(optional(argument).ok()?),
        CommandName::Login => Command::Login(unquoted),
        CommandName::Resume => Command::Resume(optional(argument).ok()?),
        CommandName::Search => Command::Search(unquoted.filter(|text| !text.is_empty())?),
        CommandName::Export => Command::Export(given.map(file_name).filter(|name| !name.text.is_empty())),
        CommandName::File => Command::File(argument.to_owned()),
        CommandName::Delete => Command::Delete(optional(argument).ok()?),
        CommandName::Worktree => Command::Worktree(worktree_command(argument, id)),
        CommandName::Land => land_command(argument)?,
        CommandName::Diff if argument.eq_ignore_ascii_case("send") => Command::SendComments(id),
        CommandName::Diff => Command::Diff(match argument.to_lowercase().as_str() {
            "" => DiffScope::Uncommitted,
            "turn" => DiffScope::Turn(None),
            "branch" => DiffScope::Branch,
            _ => return None,
        }),
        CommandName::Undo if given.is_none() => Command::Undo(None),
        CommandName::Undo => Command::UndoPart(undo_scope(argument)?),
        CommandName::Limit => Command::Limit(match argument.to_lowercase().as_str() {
            "" => LimitCommand::Show,
            "wait" => LimitCommand::Wait,
            "stop" => LimitCommand::Stop,
            _ => LimitCommand::ContinueWith(argument.parse().ok()?),
        }),
        CommandName::Until => Command::Until {
            id,
            command: given.map(str::to_owned),
        },
        CommandName::Retry => Command::Retry(None),
        CommandName::Redo => Command::Redo,
        CommandName::Rewind => Command::Rewind(optional(argument).ok()?),
        CommandName::Fork => Command::Fork(optional(argument).ok()?),
        CommandName::Critique => Command::Critique {
            id,
            agent: optional(argument).ok()?,
        },
        CommandName::Mirror => Command::Mirror(match argument.to_lowercase().as_str() {
            "" => None,
            "on" => Some(true),
            "off" => Some(false),
            _ => return None,
        }),
        CommandName::Kill => Command::Kill,
        CommandName::Help => Command::Help,
        CommandName::Quit => Command::Quit,
    })
}

/// Parses an argument that may be left out.
fn optional<T: FromStr>(argument: &str) -> Result<Option<T>, T::Err> {
    if argument.is_empty() {
        return Ok(None);
    }
    argument.parse().map(Some)
}

fn jobs_command(argument: &str) -> Option<JobsCommand> {
    match argument.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] => Some(JobsCommand::List),
        ["resume"] => Some(JobsCommand::Resume),
        ["stop"] => Some(JobsCommand::StopTimers),
        ["stop", number] => Some(JobsCommand::Stop(JobRef::Number(number.parse().ok()?))),
        [number] | ["output", number] => Some(JobsCommand::Output(JobRef::Number(number.parse().ok()?))),
        _ => None,
    }
}

fn land_command(argument: &str) -> Option<Command> {
    fn first_word(text: &str) -> (&str, &str) {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        (word, rest.trim_start())
    }
    let (kind, rest) = match first_word(argument) {
        (word, rest) if word.eq_ignore_ascii_case("pr") => (LandingKind::PullRequest, rest),
        _ => (LandingKind::Local, argument),
    };
    let message = match first_word(rest) {
        ("", _) => None,
        // A phone's keyboard turns two hyphens into a dash.
        ("--message" | "—message" | "–message" | "-m", text) if !unquote(text).is_empty() => Some(unquote(text)),
        _ => return None,
    };
    Some(Command::land(kind, message.map(str::to_owned)))
}

fn undo_scope(argument: &str) -> Option<UndoScope> {
    let mut scope = UndoScope::default();
    for word in argument.to_lowercase().split_whitespace() {
        match word {
            "named" => scope.files = UndoFiles::Named,
            "rest" => scope.on_conflict = OnConflict::UndoTheRest,
            _ => return None,
        }
    }
    Some(scope)
}

fn queue_command(argument: &str) -> Option<QueueCommand> {
    match argument.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        [] => Some(QueueCommand::Show),
        ["run"] => Some(QueueCommand::Run),
        ["drop"] => Some(QueueCommand::DropAll),
        ["drop", number] => number.parse().ok().map(QueueCommand::Drop),
        _ => None,
    }
}

fn worktree_command(argument: &str, id: PromptId) -> WorktreeCommand {
    match argument.to_lowercase().as_str() {
        "" | "list" | "ls" => return WorktreeCommand::List,
        "remove" => return WorktreeCommand::Remove,
        _ => {}
    }
    // A branch name cannot contain a space, so any text after the first word is a prompt.
    let (word, rest) = argument.split_once(char::is_whitespace).unwrap_or((argument, ""));
    let is_doubtful = WORKTREE_VERBS.split(' ').any(|verb| verb.eq_ignore_ascii_case(word));
    let prompt = (!rest.is_empty()).then(|| NewPrompt {
        id,
        text: rest.trim_start().to_owned(),
    });
    WorktreeCommand::Open(
        Name {
            text: unquote(word).to_owned(),
            is_doubtful,
        },
        prompt,
    )
}

fn file_name(argument: &str) -> Name {
    let unquoted = unquote(argument);
    if unquoted != argument {
        return Name {
            text: unquoted.to_owned(),
            is_doubtful: false,
        };
    }
    let is_doubtful = argument.replace("\\ ", "").contains(char::is_whitespace);
    Name {
        text: argument.replace("\\ ", " "),
        is_doubtful,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{CommandHelp, commands};

    fn parse(text: &str) -> Result<Action, Box<Reply>> {
        parse_input(text, PromptId(1))
    }

    #[test]
    fn a_path_at_the_start_is_a_prompt() {
        assert!(matches!(parse("/etc/hosts is wrong"), Ok(Action::Prompt(_))));
        assert!(matches!(parse("/notes.txt?"), Ok(Action::Prompt(_))));
        assert!(matches!(parse("/review:all now"), Ok(Action::AgentCommand(_))));
        assert_eq!(
            parse(" /Project  a b "),
            Ok(Action::Command(Command::Project("a b".into())))
        );
    }

    #[test]
    fn every_command_in_the_table_parses() {
        for CommandHelp { name, .. } in commands() {
            assert!(
                parse(&format!("/{name}"))
                    .or_else(|_| parse(&format!("/{name} x")))
                    .is_ok(),
                "{name}"
            );
        }
    }

    #[test]
    fn other_words_after_land_can_be_sent_as_a_prompt() {
        for text in ["/land is slow", "/land pr is slow"] {
            let outcome = parse(text).unwrap_err().outcome;
            assert!(matches!(outcome, Outcome::NotACommand(prompt) if prompt.text == text));
        }
    }

    #[test]
    fn wrong_use_gets_the_usage() {
        for text in [
            "/queue drop x",
            "/mirror maybe",
            "/land now",
            "/land pr --message ''",
            "/delete all",
            "/title ''",
            "/agent 'open",
        ] {
            assert!(parse(text).unwrap_err().text.starts_with("Usage: /"), "{text}");
        }
    }
}
