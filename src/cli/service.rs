//! `friday service`

mod environment;
mod unit;

use crate::model::AgentCommand;
use crate::model::Paths;
use crate::model::TOKEN_VARIABLE;
use crate::util::files::cannot_write;
use crate::util::files::create_private_dir;
use crate::util::files::shell_dir;
use std::env;
use std::fs;
use std::path::Path;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;

use self::unit::LAUNCHD_LABEL;
use self::unit::Service;
use super::Status;
use super::remark;
use super::say;
use crate::telegram::Token;

const IS_MACOS: bool = cfg!(target_os = "macos");

#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub struct Args {
    action: Option<Action>,

    /// Only show the unit
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Install,
    Uninstall,
}

pub fn run(paths: &Paths, args: Args, agent: Option<AgentCommand>) -> Result<Status> {
    let file = unit_file(paths);
    match args.action.filter(|_| !args.print) {
        None => say(unit(paths, agent)?.trim_end())?,
        Some(Action::Install) => install(paths, &file, &unit(paths, agent)?)?,
        Some(Action::Uninstall) => uninstall(&file)?,
    }
    Ok(Status::Done)
}

fn unit_file(paths: &Paths) -> PathBuf {
    match IS_MACOS {
        true => paths.home.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist")),
        false => paths.config.with_file_name("systemd/user/friday.service"),
    }
}

fn unit(paths: &Paths, agent: Option<AgentCommand>) -> Result<String> {
    let program =
        env::current_exe()?.into_os_string().into_string().ok().context("Friday's own path is not UTF-8. Move it.")?;
    let agent = agent
        .map(|agent| anyhow::Ok(("FRIDAY_AGENT", agent.anchored(&shell_dir()?, &paths.home).to_string())))
        .transpose()?;
    let mut env = environment::recorded();
    env.extend(agent);
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let service = Service { program, env, home: text(&paths.home), log: text(&paths.log()) };
    if IS_MACOS { Ok(service.launchd()) } else { service.systemd() }
}

fn install(paths: &Paths, file: &Path, unit: &str) -> Result<()> {
    let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, unit));
    written.with_context(|| cannot_write(file))?;
    say(&format!("Wrote {}", file.display()))?;
    if IS_MACOS {
        // launchd makes no folder for the log.
        create_private_dir(&paths.state)?;
        // It may not be loaded yet.
        _ = launchctl("bootout", file);
        launchctl("bootstrap", file)?;
    } else {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", "friday.service"])?;
        systemctl(&["restart", "friday.service"])?;
        remark("To keep it running while you are logged out: loginctl enable-linger");
    }
    if Token::stored(paths)?.is_none() {
        remark(&format!(
            "The service has no bot token, and does not get {TOKEN_VARIABLE}. Run `friday telegram setup`."
        ));
    }
    Ok(say("The service is started.")?)
}

fn uninstall(file: &Path) -> Result<()> {
    if !file.exists() {
        return Ok(say("The service is not installed.")?);
    }
    let stopped =
        if IS_MACOS { launchctl("bootout", file) } else { systemctl(&["disable", "--now", "friday.service"]) };
    fs::remove_file(file).with_context(|| cannot_write(file))?;
    say(&format!("Removed {}", file.display()))?;
    if IS_MACOS { stopped } else { stopped.and_then(|()| systemctl(&["daemon-reload"])) }
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    manage(Command::new("systemctl").arg("--user").args(arguments))
}

fn launchctl(verb: &str, file: &Path) -> Result<()> {
    manage(Command::new("launchctl").arg(verb).arg(format!("gui/{}", rustix::process::getuid().as_raw())).arg(file))
}

fn manage(command: &mut Command) -> Result<()> {
    let manager = command.get_program().to_string_lossy().into_owned();
    let cure = "Run this in a login session, or run `friday serve --supervised` under another service manager.";
    let output = command.output().ok().with_context(|| format!("Cannot run {manager}. {cure}"))?;
    ensure!(output.status.success(), "{manager} failed: {}\n{cure}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
