//! Downloads the photos and documents that the user sends from Telegram. They are saved in Friday's own folder, never
//! in a project.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::update::{Attachment, IncomingMessage};
use crate::model::mention;
use crate::telegram::api::{Api, ApiError};
use crate::telegram::backoff::Backoff;
use crate::util::files::{Durability, old_children, write_private};
use crate::util::process::off_thread;
use crate::util::quote;

const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

/// Downloads the message's files, and returns its text with an `@` mention of each file.
pub async fn text_with_files(api: &Api, uploads: &Path, written: &IncomingMessage) -> Result<String> {
    let mut text = written.text.clone();
    for (index, file) in written.files.iter().enumerate() {
        let bytes = download(api, file).await?;
        let path = uploads
            .join(format!("{}-{index}", written.prompt))
            .join(safe_name(&file.name));
        text = quote::append(&text, &mention::of(&path.to_string_lossy()));
        off_thread(move || write_private(&path, &bytes, Durability::Cached)).await??;
    }
    Ok(text)
}

/// Downloads a file. If Telegram is unreachable, retries for only about a minute, because the user's later messages
/// wait until the download ends.
pub async fn download(api: &Api, file: &Attachment) -> Result<Vec<u8>> {
    let mut backoff = Backoff::default();
    for _ in 0..7 {
        match api.download(&file.id).await {
            Err(error @ (ApiError::Outage(_) | ApiError::TooFast(_))) => {
                tokio::time::sleep(backoff.after(&error)).await
            }
            outcome => return outcome.context("Cannot download the file (the size limit for bots is 20 MB)"),
        }
    }
    api.download(&file.id)
        .await
        .context("The file could not be fetched; send it again")
}

fn safe_name(name: &str) -> String {
    let tail = &name[name.ceil_char_boundary(name.len().saturating_sub(100))..];
    let name = tail.replace(|c: char| !(c.is_alphanumeric() || ".-".contains(c)), "_");
    if name.trim_matches('.').is_empty() {
        "file".to_owned()
    } else {
        name
    }
}

pub fn prune(uploads: &Path) {
    for entry in old_children(uploads, KEPT_FOR) {
        if let Err(error) = fs::remove_dir_all(entry.path()) {
            tracing::warn!("Could not delete an old file from Telegram: {error}");
        }
    }
}
