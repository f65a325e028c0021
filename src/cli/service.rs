//! `friday service`

mod environment;
mod launchd;
mod unit;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io, thread};

use anyhow::{Context, Result, ensure};

use self::unit::{LAUNCHD_LABEL, Service};
use super::output::{ExitStatus, eprint_line, print_line};
use crate::model::{AgentCommand, Paths, TOKEN_VARIABLE};
use crate::telegram::Token;
use crate::util::files::{cannot_write, create_private_dir, shell_dir};
use crate::util::macos::Platform;
use crate::util::process::own_program;

const IS_MACOS: bool = matches!(Platform::CURRENT, Platform::MacOs);

#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub struct Args {
    /// Install and start the service, or stop and remove it
    action: Option<Action>,

    /// Print the service's definition, and change nothing
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Install,
    Uninstall,
}

pub fn run(paths: &Paths, args: Args, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let file = unit_file(paths);
    match args.action {
        Some(Action::Install) if !args.print => install(paths, &file, &unit(paths, agent)?)?,
        Some(Action::Uninstall) if !args.print => uninstall(&file)?,
        _ => print_line(unit(paths, agent)?.trim_end())?,
    }
    Ok(ExitStatus::Done)
}

pub fn unit_file(paths: &Paths) -> PathBuf {
    if IS_MACOS {
        paths.home.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist"))
    } else {
        paths.config.with_file_name("systemd/user/friday.service")
    }
}

fn unit(paths: &Paths, agent: Option<AgentCommand>) -> Result<String> {
    let program = own_program()?
        .into_os_string()
        .into_string()
        .ok()
        .context("Friday's own path is not UTF-8. Move the program to another folder.")?;
    let mut env = environment::recorded();
    if let Some(agent) = agent {
        env.push(("FRIDAY_AGENT", agent.anchored(&shell_dir()?, &paths.home).to_string()));
    }
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let service = Service {
        program,
        env,
        home: text(&paths.home),
        log: text(&paths.log()),
    };
    if IS_MACOS {
        Ok(service.launchd())
    } else {
        service.systemd()
    }
}

fn install(paths: &Paths, file: &Path, unit: &str) -> Result<()> {
    let written = file
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, unit));
    written.with_context(|| cannot_write(file))?;
    print_line(&format!("Wrote {}", file.display()))?;
    if IS_MACOS {
        // Create the folder for the log file, because launchd does not create it.
        create_private_dir(&paths.state)?;
        check(
            "launchctl",
            launchd::reload(|verb| launchctl(verb, file), thread::sleep),
        )?;
    } else {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", "friday.service"])?;
        systemctl(&["restart", "friday.service"])?;
        eprint_line("To keep the service running while you are logged out, run `loginctl enable-linger`.");
    }
    if Token::stored(paths)?.is_none() {
        eprint_line(&format!(
            "The service has no bot token, because it does not inherit {TOKEN_VARIABLE}. Run `friday telegram setup`."
        ));
    }
    Ok(print_line("The service has started.")?)
}

fn uninstall(file: &Path) -> Result<()> {
    if !file.exists() {
        return Ok(print_line("The service is not installed.")?);
    }
    let stopped = if IS_MACOS {
        check("launchctl", launchctl("bootout", file))
    } else {
        systemctl(&["disable", "--now", "friday.service"])
    };
    fs::remove_file(file).with_context(|| cannot_write(file))?;
    print_line(&format!("Removed {}", file.display()))?;
    if IS_MACOS {
        stopped
    } else {
        stopped.and_then(|()| systemctl(&["daemon-reload"]))
    }
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    check(
        "systemctl",
        Command::new("systemctl").arg("--user").args(arguments).output(),
    )
}

fn launchctl(verb: &str, file: &Path) -> io::Result<Output> {
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    Command::new("launchctl").arg(verb).arg(domain).arg(file).output()
}

/// Turns the failure of a service manager's command into a message.
fn check(manager: &str, output: io::Result<Output>) -> Result<()> {
    let advice =
        "Run this command in a login session, or run `friday serve --supervised` under another service manager.";
    let output = output.map_err(|error| anyhow::anyhow!("Cannot run {manager}: {error}. {advice}"))?;
    ensure!(
        output.status.success(),
        "{manager} failed: {}\n{advice}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
