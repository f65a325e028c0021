//! What the terminal does beyond drawing: the clipboard, notifying, and handing itself to another program.

use crate::model::Level;
use crate::model::ProjectId;
use crate::model::TOKEN_VARIABLE;
use crate::model::TerminalLogin;
use crate::util::text::as_typed;
use std::env;
use std::fs;
use std::io::Write;
use std::process::Command;
use std::process::Stdio;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rustix::process::Signal;
use rustix::process::kill_current_process_group;

use super::app::App;
use super::pane::DraftPurpose;
use super::screen::Screen;
use crate::protocol::Request;

pub enum TerminalCommand {
    Copy(String),
    Notify(String),
    EditDraft,
    Suspend,
    LogIn(ProjectId, TerminalLogin),
}

pub async fn run(errand: TerminalCommand, screen: &mut Screen, app: &mut App) -> Result<()> {
    let outcome = match errand {
        TerminalCommand::Copy(text) => Ok(copy(screen, text)?),
        TerminalCommand::Notify(text) => Ok(screen.signal(&super::attention::notification(&text))?),
        TerminalCommand::Suspend => Ok(screen.lend(|| kill_current_process_group(Signal::TSTP)).await??),
        TerminalCommand::EditDraft => {
            let draft = app.editor().text().to_owned();
            let asked = app.pane().and_then(|pane| pane.asking.as_ref()).map(|asking| asking.question.id);
            let purpose = asked.map_or(DraftPurpose::Prompt, DraftPurpose::Answer);
            screen.lend(|| edit(&draft)).await?.map(|edited| {
                app.editor().set(&edited);
                if let Some(pane) = app.pane_mut().filter(|_| draft.is_empty()) {
                    pane.purpose = purpose;
                }
                app.save_drafts();
            })
        }
        TerminalCommand::LogIn(project, terminal_login) => screen
            .lend(|| log_in(&terminal_login))
            .await?
            .map(|()| _ = app.requests.send(Request::LoggedIn { project })),
    };
    if let Err(error) = outcome {
        app.note(Level::Error, &format!("{error:#}"));
    }
    Ok(())
}

/// OSC 52 reaches the clipboard of the machine that the user sits at, over ssh too.
fn copy(screen: &mut Screen, text: String) -> std::io::Result<()> {
    screen.signal(&format!("\x1b]52;c;{}\x07", BASE64.encode(&text)))?;
    // By default tmux ignores that from programs, but sends it on for its own buffers.
    if env::var_os("TMUX").is_some() {
        std::thread::spawn(move || {
            let mut tmux = Command::new("tmux");
            tmux.args(["load-buffer", "-w", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let mut tmux = tmux.spawn()?;
            _ = tmux.stdin.take().map(|mut stdin| stdin.write_all(text.as_bytes()));
            tmux.wait()
        });
    }
    Ok(())
}

fn edit(draft: &str) -> Result<String> {
    let set =
        ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok()).find(|line| !line.trim().is_empty());
    let line = set.unwrap_or_else(|| "vi".to_owned());
    let cannot_run = || format!("Cannot run the editor \"{line}\" (set VISUAL or EDITOR to one that works)");
    let words = shell_words::split(&line).with_context(cannot_run)?;
    let (program, arguments) = words.split_first().with_context(cannot_run)?;
    let mut file = tempfile::Builder::new().prefix("friday-").suffix(".md").tempfile()?;
    file.write_all(draft.as_bytes())?;
    let status = Command::new(program)
        .args(arguments)
        .arg(file.path())
        .env_remove(TOKEN_VARIABLE)
        .status()
        .with_context(cannot_run)?;
    ensure!(status.success(), "The editor failed ({status}), so the draft is unchanged.");
    Ok(as_typed(&String::from_utf8_lossy(&fs::read(file.path())?)))
}

fn log_in(TerminalLogin { program, arguments, env, dir }: &TerminalLogin) -> Result<()> {
    let mut command = Command::new(program);
    command.args(arguments).envs(env.iter().cloned()).env_remove(TOKEN_VARIABLE).current_dir(dir);
    let status = command.status().with_context(|| {
        format!("Cannot run \"{program}\" to log in (put it on PATH, or log in with the agent's own command)")
    })?;
    ensure!(status.success(), "Logging in failed ({status}). /login tries again.");
    Ok(())
}
