//! Uses the clipboard through the system's own programs. They are needed because some terminals ignore the escape
//! sequence for copying, and no terminal can paste an image.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result};
use tokio::time::timeout;

use crate::model::{TOKEN_VARIABLE, unique_number};
use crate::util::files::{Durability, write_private};
use crate::util::process::without_pipe_leaks;

/// A clipboard program: the environment variable that is set when its clipboard is available, and its command line.
/// Over ssh, the variables of the desktop session are normally not set, so the desktop's programs are skipped.
type Helper = (&'static str, &'static [&'static str]);

/// The command that copies through tmux. By default, tmux ignores the escape sequence for copying when a program sends
/// it. But tmux does send that sequence to the terminal for text that is loaded into a tmux buffer.
const TMUX: Helper = ("TMUX", &["tmux", "load-buffer", "-w", "-"]);
const COPIERS: [Helper; 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("TERM_PROGRAM", &["pbcopy"]),
];
const IMAGE_READERS: [Helper; 3] = [
    ("WAYLAND_DISPLAY", &["wl-paste", "--type", "image/png"]),
    (
        "DISPLAY",
        &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    ),
    ("TERM_PROGRAM", &["osascript", "-l", "JavaScript", "-e", MACOS_IMAGE]),
];
const MACOS_IMAGE: &str = "ObjC.import('AppKit'); \
    $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))";
const READ_LIMIT: Duration = Duration::from_secs(3);

fn command_for((variable, words): Helper) -> Option<Command> {
    env::var_os(variable)?;
    let mut command = Command::new(which::which(words[0]).ok()?);
    command
        .args(&words[1..])
        .env_remove(TOKEN_VARIABLE)
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    Some(command)
}

pub fn copy(text: String) {
    thread::spawn(move || {
        for command in [command_for(TMUX), COPIERS.into_iter().find_map(command_for)]
            .into_iter()
            .flatten()
        {
            if let Err(error) = feed(command, &text) {
                tracing::debug!("Cannot copy with the clipboard program: {error}");
            }
        }
    });
}

fn feed(mut command: Command, text: &str) -> io::Result<()> {
    let mut child = without_pipe_leaks(|| command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn())?;
    let written = match child.stdin.take() {
        Some(mut stdin) => stdin.write_all(text.as_bytes()),
        None => Ok(()),
    };
    // Wait for the program even if the write failed, so that no zombie process remains.
    child.wait()?;
    written
}

pub struct Image {
    pub bytes: Vec<u8>,
    extension: &'static str,
}

impl Image {
    pub fn save_in(&self, dir: &Path) -> Result<PathBuf> {
        let file = dir.join(format!("{:x}.{}", unique_number(), self.extension));
        write_private(&file, &self.bytes, Durability::Cached)?;
        Ok(file)
    }
}

pub async fn read_image() -> Result<Image> {
    let command = IMAGE_READERS
        .into_iter()
        .find_map(command_for)
        .context("Cannot access the clipboard. Install wl-clipboard or xclip, or attach the file with @.")?;
    let mut command = tokio::process::Command::from(command);
    let output = timeout(READ_LIMIT, without_pipe_leaks(|| command.kill_on_drop(true).output()))
        .await
        .context("The clipboard did not answer. Copy the image again")??;
    let kind = infer::get(&output.stdout).filter(|kind| kind.mime_type().starts_with("image/"));
    let kind = kind.context("The clipboard holds no image. To paste text, use your terminal's paste key.")?;
    Ok(Image {
        extension: kind.extension(),
        bytes: output.stdout,
    })
}
