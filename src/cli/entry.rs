//! Parses the command line, and runs the chosen subcommand.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use super::client_info::agent_from_env;
use super::output::{ExitStatus, eprint_line};
use super::{
    agent_hook, doctor, find, host_program, init, manual, pick, proxy, send, serve, service, status, stop, telegram,
    terminal,
};
use crate::agent::HOOK_SUBCOMMAND;
use crate::model::{AgentCommand, Paths};
use crate::protocol::{HostProgram, PROGRAM_SUBCOMMAND};
use crate::util::process::survive_file_size_limit;

const EXAMPLES: &str = "\
Examples:
  friday                        continue where you left off
  friday floaty                 go to the project whose name contains \"floaty\"
  friday . --agent opencode     work in this folder, with another agent
  friday send 'run the tests'   send one prompt from a script
  cd \"$(friday find flash)\"     change to a project's folder

Exit status: 0 done, 1 failed, 2 wrong usage, 3 several projects match.";

/// Run coding agents in several projects from one terminal.
#[derive(Parser)]
#[command(name = "friday", version, after_help = EXAMPLES)]
pub struct Cli {
    /// A project's name, part of it, or a path
    project: Option<String>,

    /// The agent for new conversations, unless /agent has chosen one in the repository. Give a name, or the command
    /// line of any ACP agent [env: FRIDAY_AGENT]
    #[arg(long, global = true)]
    agent: Option<AgentCommand>,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the path of the project that matches a query
    Find(find::Args),
    /// Choose a project in the picker, and print its path
    Pick(pick::Args),
    /// Send a prompt or a slash command, and print the reply
    Send(send::Args),
    /// Show whether Friday is running, and list the open conversations
    Status(status::Args),
    /// Run Friday's background process in the foreground
    Serve(serve::Args),
    /// Stop Friday's background process and its agents
    Stop(stop::Args),
    /// Set up a Telegram bot, and pair a phone with it
    #[command(subcommand)]
    Telegram(telegram::TelegramCommand),
    /// Run Friday's background process as a systemd or launchd service
    Service(service::Args),
    /// Print the shell function `fcd`, which changes to a project's folder, and its key binding
    #[command(after_help = "To use it in bash, add this line to ~/.bashrc: eval \"$(friday init bash)\"")]
    Init {
        /// The shell that will run the printed script
        shell: init::Shell,
    },
    /// Check the settings, database, agent, login and bot, and say how to fix any problem
    Doctor,
    /// Print the completion script for a shell
    Completions {
        /// The shell that will run the printed script
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    #[command(name = PROGRAM_SUBCOMMAND, hide = true)]
    RunProgram { program: HostProgram },
    #[command(name = HOOK_SUBCOMMAND, hide = true)]
    AgentHook { socket: PathBuf },
    #[command(hide = true)]
    Proxy(proxy::Args),
}

pub fn main() -> ExitCode {
    survive_file_size_limit();
    let status = run(Cli::parse()).unwrap_or_else(|error| {
        // Print no error message if the output pipe was closed, as in `friday man | head`.
        let reader_left = error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if !reader_left {
            eprint_line(&format!("{error:#}"));
        }
        ExitStatus::Failed
    });
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> Result<ExitStatus> {
    let paths = Paths::from_env()?;
    let agent = || cli.agent.clone().map_or_else(agent_from_env, |agent| Ok(Some(agent)));
    match (cli.project, cli.command) {
        (project, None) => block_on(terminal::run(paths, project, agent()?)),
        (Some(project), Some(_)) => {
            eprint_line(&format!(
                "\"{project}\" cannot come before a subcommand. See `friday --help`."
            ));
            Ok(ExitStatus::Usage)
        }
        (None, Some(command)) => match command {
            Command::Find(args) => find::run(&paths, args),
            Command::Pick(args) => block_on(pick::run(paths, args)),
            Command::Send(args) => block_on(send::run(paths, args, agent()?)),
            Command::Status(args) => block_on(status::run(&paths, args)),
            Command::Serve(args) => block_on(serve::run(paths, args, agent()?)),
            Command::Stop(args) => block_on(stop::run(&paths, args)),
            Command::Telegram(command) => block_on(telegram::run(paths, command, agent()?)),
            Command::Init { shell } => init::run(shell),
            Command::Doctor => block_on(doctor::run(paths, agent()?)),
            Command::Completions { shell } => manual::completions(Cli::command(), shell),
            Command::AgentHook { socket } => agent_hook::run(&socket),
            Command::Proxy(args) if args.is_empty() => block_on(terminal::run(paths, Some("proxy".into()), agent()?)),
            Command::Proxy(args) => block_on(proxy::run(paths, args)),
            Command::RunProgram { program } => block_on(host_program::run(paths, program)),
            Command::Man => manual::man(Cli::command()),
            Command::Service(args) => service::run(&paths, args, agent()?),
        },
    }
}

fn block_on(work: impl Future<Output = Result<ExitStatus>>) -> Result<ExitStatus> {
    // Make idle threads exit soon. If they exited later, their exit would wake the process while Friday is idle.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_millis(500))
        .build()?;
    let tasks = tokio::task::LocalSet::new();
    let status = tasks.block_on(&runtime, work);
    // Leak the runtime, because the process is about to exit. Dropping the runtime would wait for its threads, and a
    // thread may be blocked on a network disk.
    std::mem::forget((tasks, runtime));
    status
}
