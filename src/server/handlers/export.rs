//! Handles `/export`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::call::{Call, load_conversation};
use crate::model::{ConversationId, PageRange, entry_as_markdown};
use crate::protocol::{ConfirmedAction, Name, Outcome, Reply, Request};
use crate::store::ReadView;
use crate::store::projects::local_time;
use crate::util::files::{create_private_dir, resolve};
use crate::util::process::off_thread;
use crate::util::text::one_line;

/// The action to take if the file exists already.
#[derive(Clone, Copy)]
pub enum IfExists {
    Overwrite,
    Fail,
}

/// Exports the conversation. If no name is given, the file goes in Friday's own folder, because Friday never writes
/// into a project unless asked.
pub async fn export(call: &Call<'_>, name: Option<Name>) -> Result<Reply> {
    let paths = call.server.paths();
    let id = call.conversation()?;
    let file = match &name {
        Some(name) => resolve(name.text.as_ref(), call.caller.base(&call.project), &paths.home),
        None => {
            let time = call.server.store().view(|view| local_time(view.db)).await?;
            let dir = paths.exports();
            off_thread(move || create_private_dir(&dir)).await??;
            paths.exports().join(format!("{}-{time}.md", call.project.name()))
        }
    };
    let target = file.clone();
    let (is_dir, exists) = off_thread(move || (target.is_dir(), target.symlink_metadata().is_ok())).await?;
    ensure!(
        !is_dir,
        "\"{}\" is a folder. Give the path of a file instead.",
        file.display()
    );
    let confirmed = Request::to(
        id,
        ConfirmedAction::Export {
            file: file.to_string_lossy().into_owned(),
            may_overwrite: exists,
        },
    );
    if exists {
        return Ok(Reply::confirm(
            "Overwrite this file?",
            format!("\"{}\" exists already.", file.display()),
            "Overwrite it",
            confirmed,
        ));
    }
    if name.is_some_and(|name| name.is_doubtful) {
        let warning = format!("This writes the conversation to a file named \"{}\".", file.display());
        return Ok(Reply::confirm("Export to this file?", warning, "Write it", confirmed));
    }
    write(call, file, IfExists::Fail).await
}

/// Writes the conversation to `file`. The export includes text that is not in the database yet, so the user can save a
/// conversation even when the database's disk is full.
pub async fn write(call: &Call<'_>, file: PathBuf, if_exists: IfExists) -> Result<Reply> {
    let conversation = call.conversation()?;
    let open = call
        .server
        .state()
        .tabs
        .find(conversation)
        .map(|tab| tab.conversation().record().clone());
    let record = match open {
        Some(record) => record,
        None => load_conversation(call.server, conversation).await?.record,
    };
    let title = one_line(record.shown_title().unwrap_or("Conversation"));
    let target = file.clone();
    let written = call
        .server
        .store()
        .view(move |view| Ok(write_file(view, conversation, &title, &target, if_exists)))
        .await?;
    written.with_context(|| {
        format!(
            "Cannot write \"{}\" (check that its folder exists and that the disk has free space)",
            file.display()
        )
    })?;
    let file = file.to_string_lossy().into_owned();
    Ok(Reply::new(
        format!("Wrote \"{file}\""),
        Outcome::Exported { conversation, file },
    ))
}

/// Writes to a temporary file and renames it, so that the export is either complete or absent.
fn write_file(
    view: &ReadView,
    conversation: ConversationId,
    title: &str,
    file: &Path,
    if_exists: IfExists,
) -> Result<()> {
    let mut out = BufWriter::new(NamedTempFile::new_in(file.parent().unwrap_or(file))?);
    writeln!(out, "# {title}\n")?;
    let mut next = Some(1);
    while let Some(from) = next {
        let entries = view.page(conversation, PageRange::From(from))?.entries;
        for entry in &entries {
            out.write_all(entry_as_markdown(entry).as_bytes())?;
        }
        next = entries.last().map(|last| last.seq + 1);
    }
    let temporary = out.into_inner()?;
    match if_exists {
        IfExists::Overwrite => temporary.persist(file)?,
        IfExists::Fail => temporary.persist_noclobber(file)?,
    };
    Ok(())
}
