//! The hidden subcommand that runs a shell, an editor or a login for a terminal on another machine.

use std::io;

use anyhow::{Context, Result, bail};

use super::client_info::client_info;
use super::output::{ExitStatus, eprint_line};
use crate::client::Connector;
use crate::model::{ConversationId, Origin, Paths, TerminalLogin};
use crate::protocol::{Command, HostProgram, Outcome, Request};
use crate::tui::programs;

pub async fn run(paths: Paths, program: HostProgram) -> Result<ExitStatus> {
    let Err(error) = run_program(paths, program).await else {
        return Ok(ExitStatus::Done);
    };
    // The terminal covers this output as soon as this process exits.
    eprint_line(&format!("{error:#}\nPress Enter to return to Friday."));
    io::stdin().read_line(&mut String::new())?;
    Ok(ExitStatus::Failed)
}

async fn run_program(paths: Paths, program: HostProgram) -> Result<()> {
    match program {
        HostProgram::Shell { dir } => lend_terminal(|| programs::shell(dir.as_path())),
        HostProgram::Editor { file, line } => lend_terminal(|| programs::run_editor(file.as_path(), Some(line))),
        HostProgram::Login { conversation, method } => {
            let login = ask_for_login(paths, conversation, method).await?;
            lend_terminal(|| programs::log_in(&login))
        }
    }
}

/// Runs a program that uses the terminal. Ctrl+C and Ctrl+\ reach this process too, but they are meant for the program.
fn lend_terminal(program: impl FnOnce() -> Result<()>) -> Result<()> {
    use signal_hook::consts::{SIGINT, SIGQUIT};
    let _caught = signal_hook::iterator::Signals::new([SIGINT, SIGQUIT])?;
    program()
}

async fn ask_for_login(paths: Paths, conversation: ConversationId, method: String) -> Result<TerminalLogin> {
    let mut info = client_info(Origin::Script, None, &paths);
    info.abilities.has_terminal = true;
    let (mut connection, _) = Connector::new(paths, info)?.connect().await?;
    let request = Request::to(conversation, Command::Login(Some(method)));
    let reply = connection.ask(request, eprint_line).await;
    let reply = reply.context("Lost the connection to Friday's background process. Run /login again.")?;
    match reply.outcome {
        Outcome::TerminalLogin(login) => Ok(login),
        _ => bail!(reply.text),
    }
}
