//! Runs a conversation's shell, editor or login on the machine that the conversation is on.

use anyhow::{Context, Result, anyhow, bail};

use super::App;
use super::place::{HostPlace, Place};
use crate::client::remote::HostStatus;
use crate::model::ConversationId;
use crate::protocol::{Action, HostProgram, PROGRAM_SUBCOMMAND, Request};
use crate::tui::app::overlay::Change;
use crate::tui::terminal::{Program, Screen, programs};

impl App {
    /// Runs the program. The outer error means that Friday can no longer use the screen. The inner error is for the user.
    pub(super) async fn run_program(
        &mut self,
        conversation: ConversationId,
        program: Program,
        screen: &mut Screen,
    ) -> Result<Result<()>> {
        let outcome = match self.place_of(conversation) {
            Ok(Place::Here { dir }) => {
                let run = || match &program {
                    Program::Shell => programs::shell(&dir),
                    Program::Editor { path, line } => programs::run_editor(&dir.join(path.as_path()), Some(*line)),
                    Program::Login { login, .. } => programs::log_in(login),
                };
                screen.lend(run).await?
            }
            Ok(Place::Host(place)) => match ssh_command(&place, &program) {
                Ok(ssh) => screen.lend(|| programs::run_on_host(ssh, place.link.host())).await?,
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        };
        match program {
            Program::Editor { .. } => {
                let error = outcome.as_ref().err();
                self.tell_overlay(Change::FileEdited { error });
                return Ok(Ok(()));
            }
            Program::Login { .. } if outcome.is_ok() => {
                let request = Request::to(conversation, Action::LoggedIn);
                self.workspace.machines_mut().send(request);
            }
            Program::Login { .. } | Program::Shell => {}
        }
        Ok(outcome)
    }
}

/// Returns the command that runs the program on the host. Fails if the link is not up, because ssh would then hang.
fn ssh_command(place: &HostPlace, program: &Program) -> Result<std::process::Command> {
    let host = place.link.host();
    match place.link.status() {
        HostStatus::Connected => {}
        HostStatus::Down(error) => return Err(anyhow!(error).context("Nothing was started")),
        HostStatus::Connecting | HostStatus::Silent => {
            bail!("Nothing was started, because {host} does not answer. Try again when it is connected.")
        }
    }
    let program = match program {
        Program::Shell => HostProgram::Shell {
            dir: place.dir.as_path().into(),
        },
        Program::Editor { path, line } => HostProgram::Editor {
            file: place.dir.join(path.as_path()).as_path().into(),
            line: *line,
        },
        Program::Login { method, .. } => HostProgram::Login {
            conversation: place.conversation,
            method: method.clone(),
        },
    };
    let argument = program.to_argument().context("Cannot describe the program")?;
    Ok(place.link.ssh().friday_in_terminal(&[PROGRAM_SUBCOMMAND, &argument]))
}
