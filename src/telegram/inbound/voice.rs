//! Turns a voice note into text, by running the command that the user has configured.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::update::VoiceNote;
use super::uploads::download;
use crate::config::Config;
use crate::model::{AgentCommand, Paths, TOKEN_VARIABLE};
use crate::protocol::PROMPT_LIMIT;
use crate::telegram::api::Api;
use crate::util::files::{Durability, write_private};
use crate::util::group::ProcessGroup;
use crate::util::process::off_thread;
use crate::util::text::{as_typed, excerpt};

const NOT_SET_UP: &str = "Voice notes need a transcriber. Set `transcribe` under [telegram] in Friday's settings to a command \
                          that gets the audio file as its last argument, and prints the text. See Friday's docs/guides/phone.md for an example.";
/// The fixed part of the transcriber's time limit. The full limit is this time plus three times the voice note's
/// duration.
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub async fn transcribe(api: &Api, paths: &Paths, note: &VoiceNote) -> Result<String> {
    let settings = paths.clone();
    let command = off_thread(move || Config::load(&settings))
        .await??
        .telegram
        .transcribe
        .context(NOT_SET_UP)?;
    let command = command.anchored(&paths.config, &paths.home);
    let audio = download(api, &note.file).await?;
    let dir = tempfile::tempdir()?;
    let file = dir.path().join(&note.file.name);
    let saved = file.clone();
    off_thread(move || write_private(&saved, &audio, Durability::Cached)).await??;
    run(
        &command,
        &file,
        TIME_LIMIT + Duration::from_secs(3 * u64::from(note.seconds.min(1200))),
    )
    .await
}

async fn run(AgentCommand { program, arguments, .. }: &AgentCommand, file: &Path, limit: Duration) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments).arg(file).env_remove(TOKEN_VARIABLE);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (group, mut child) = ProcessGroup::spawn(&mut command, std::env::var_os("PATH").as_deref(), Stdio::null())
        .with_context(|| format!("Cannot run the transcriber \"{program}\" (check `telegram.transcribe`)"))?;
    let output = read(child.stdout.take());
    let errors = read(child.stderr.take());
    let ended = timeout(limit, async { tokio::join!(output, errors, child.wait()) }).await;
    group.signal(Signal::KILL);
    group.release().await;
    let (output, errors, status) = ended
        .ok()
        .with_context(|| format!("The transcriber was stopped after {} seconds.", limit.as_secs()))?;
    let status = status?;
    let last_error = excerpt(errors.trim().lines().last().unwrap_or_default(), 300);
    ensure!(status.success(), "The transcriber failed ({status}). {last_error}");
    // Remove leading slashes from the transcribed text, because an agent would treat the text as a slash command.
    let text = as_typed(&output)
        .trim_start_matches(|c: char| c == '/' || c.is_whitespace())
        .trim_end()
        .to_owned();
    ensure!(
        !text.is_empty(),
        "The transcriber printed nothing. Record the voice note again, or type your message."
    );
    Ok(text)
}

/// Reads the transcriber's output, up to twice the size limit of a prompt. That amount is enough to detect output that
/// is too long to be a prompt.
async fn read(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && let Err(error) = pipe.take(2 * PROMPT_LIMIT as u64).read_to_end(&mut bytes).await
    {
        tracing::warn!("Could not read all of the transcriber's output: {error}");
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_transcriber_that_hangs_is_stopped() {
        let hanging = "sh -c 'echo half; sleep 300'".parse().unwrap();
        let error = run(&hanging, "voice.ogg".as_ref(), Duration::ZERO).await.unwrap_err();
        assert_eq!(error.to_string(), "The transcriber was stopped after 0 seconds.");
    }
}
