//! `friday send`

mod follow;

use crate::model::AgentCommand;
use crate::model::Extent;
use crate::model::Origin;
use crate::model::Paths;
use crate::model::Project;
use crate::model::PromptSource;
use crate::protocol::command;
use crate::protocol::command::Command;
use crate::util::quote;
use crate::util::text::as_typed;
use std::fs::File;
use std::io;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;
use anyhow::ensure;

use self::follow::Session;
use super::Status;
use super::here;
use super::remark;
use super::say;
use crate::config::Config;
use crate::ipc;
use crate::ipc::Intent;
use crate::ipc::Starter;
use crate::ipc::VersionMismatch;
use crate::protocol;
use crate::protocol::Menu;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::PROMPT_LIMIT;
use crate::protocol::Purpose;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::protocol::Snapshot;

const RESTART_WAIT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// A prompt or a slash command. A last - reads standard input: as the prompt, or as data to go with it
    #[arg(required = true)]
    text: Vec<String>,

    /// Where to send it, in place of the current project
    #[arg(long, value_name = "QUERY")]
    project: Option<String>,

    /// Trust the agent settings found in the project's folder
    #[arg(long)]
    trust: bool,

    /// Agree when a command asks before it deletes or overwrites
    #[arg(long)]
    yes: bool,
}

pub async fn run(paths: Paths, args: Args, agent: Option<AgentCommand>) -> Result<Status> {
    let config = Config::load(&paths)?;
    let text = read_text(&args.text)?;
    if text.trim().is_empty() {
        remark("There is nothing to send. Give a prompt or a command.");
        return Ok(Status::Usage);
    }
    let hello = ipc::hello(Origin::Script, agent, &paths);
    let named = match args.project.map(|query| here::choose(&paths, &config, &query)).transpose()?.transpose() {
        Ok(named) => named.or_else(|| hello.enclosing.clone()),
        Err(status) => return Ok(status),
    };
    let command = command::parse(&text).command();
    let starter = Starter::new(paths.clone(), hello)?;
    let (connection, snapshot) = match starter.attach(Duration::ZERO).await {
        Err(error) if error.is::<VersionMismatch>() && command == Some(Command::Kill) => {
            return restart_other_version(&paths).await;
        }
        attached => attached?,
    };
    snapshot.losses.iter().for_each(|loss| remark(&loss.text));
    let project = named.map_or_else(|| active(&snapshot, command), Ok)?;
    let mut session = Session::new(connection, snapshot);

    if command.is_none_or(Command::needs_agent) {
        let visit = Request::Open {
            path: project.shown.clone(),
            purpose: Purpose::Visit,
            trust: args.trust.then_some(Extent::Folder),
        };
        let reply = session.ask(visit).await?;
        if !matches!(reply.outcome, Outcome::Moved { .. }) {
            return report(&mut session, reply, &project).await;
        }
    }
    if command.is_none_or(Command::is_about_one_project) {
        remark(&format!("Project: {project}"));
    }
    let mut reply = session.ask(Request::input(&project.id, text)).await?;
    while let Outcome::Menu(Menu { topic, choices }) = &reply.outcome
        && ((*topic == MenuKind::Trust && args.trust) || (*topic == MenuKind::Confirm && args.yes))
        && let Some(agreed) = choices.first().and_then(|choice| choice.request.clone())
    {
        reply = session.ask(agreed).await?;
    }
    let status = report(&mut session, reply, &project).await?;
    if command == Some(Command::Kill) && status == Status::Done && !session.ended().await {
        starter.attach(RESTART_WAIT).await?;
    }
    Ok(status)
}

fn read_text(words: &[String]) -> Result<String> {
    let text = match words {
        [only] if only == "-" => read_stdin()?,
        [words @ .., last] if last == "-" => {
            let text = words.join(" ");
            ensure!(command::parse(&text).command().is_none(), "Friday's own commands read no input. Leave out the -.");
            match read_stdin()? {
                data if data.trim().is_empty() => bail!("Standard input is empty, so nothing was sent."),
                data => quote::append(&text, &quote::fenced("", &data)),
            }
        }
        words => {
            let text = words.join(" ");
            if has_input() && command::parse(&text).command().is_none() {
                remark("Standard input was not read. To send it too, end the command with -: friday send TEXT -");
            }
            text
        }
    };
    protocol::oversized(&text).map_or(Ok(text), |refusal| bail!(refusal))
}

fn has_input() -> bool {
    let stdin = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    stdin.and_then(|stdin| stdin.metadata()).is_ok_and(|found| found.is_file() || found.file_type().is_fifo())
}

fn read_stdin() -> Result<String> {
    // Enough to tell a prompt at the limit, with its line end, from one over it.
    const MAX_BYTES: usize = PROMPT_LIMIT + 8;
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() == MAX_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    let text = String::from_utf8(bytes).ok().context("Standard input is not UTF-8 text. Convert it first.")?;
    Ok(as_typed(&text))
}

/// The active project, unless it has only just taken the place of the one that the user meant.
fn active(snapshot: &Snapshot, command: Option<Command>) -> Result<Project> {
    if command.is_none_or(Command::is_about_one_project) && snapshot.losses.iter().any(|loss| loss.was_active) {
        bail!("Nothing was sent, since it was meant for that project. Name another with --project.");
    }
    let tab = snapshot.tabs.iter().find(|tab| tab.project.id == snapshot.active);
    tab.map(|tab| tab.project.clone()).context("There is no active project. Name one with --project.")
}

async fn report(session: &mut Session, reply: Reply, project: &Project) -> Result<Status> {
    let Reply { text, outcome } = reply;
    match outcome {
        Outcome::Accepted(prompt) => return session.follow(&project.id, PromptSource::User(prompt)).await,
        Outcome::Failed => bail!(text),
        Outcome::NotACommand => bail!("{text}\nTo say that to the agent, leave out the slash."),
        Outcome::Menu(Menu { topic: MenuKind::Trust, .. }) => bail!("{text}\nIf you trust them, add --trust."),
        Outcome::Menu(Menu { topic: MenuKind::Confirm, .. }) => bail!("{text}\nTo go ahead, add --yes."),
        Outcome::Menu(Menu { topic: MenuKind::AnyProject, .. }) => {
            remark(&text);
            return Ok(Status::Usage);
        }
        _ => say(&text)?,
    }
    match outcome {
        Outcome::Moved { project, turn: Some(turn), .. } => return session.follow(&project, turn).await,
        Outcome::Menu(Menu { topic: MenuKind::Candidates, .. }) => return Ok(Status::Candidates),
        Outcome::Menu(Menu { topic: MenuKind::List, choices }) => {
            for choice in choices.iter().filter(|choice| choice.request.is_some()) {
                say(format!("  {}  {}", choice.label, choice.detail).trim_end())?;
            }
        }
        _ => {}
    }
    Ok(Status::Done)
}

async fn restart_other_version(paths: &Paths) -> Result<Status> {
    if let Some(core) = ipc::knock(paths, Intent::Restart).await? {
        say("Restarting…")?;
        core.ended().await;
    }
    Ok(Status::Done)
}
