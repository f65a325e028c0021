//! Handles `/file`, which sends a file from the project to the phone.
//!
//! The handler copies the file to Friday's own folder, and the Telegram bot sends that copy. So the phone gets the file
//! that was checked, even if an outage delays it and the project changes meanwhile.

use std::fs;
use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::call::Call;
use super::{images, phones};
use crate::model::{
    FilePath, PHONE_FILE_LIMIT, PHONE_FILE_PATIENCE, Paths, PhoneFile, Project, TurnImage, unique_number,
};
use crate::project::named_file::NamedFile;
use crate::protocol::{Choice, Command, ConfirmedAction, Event, MenuKind, Outcome, Reply};
use crate::server::state::clients::Audience;
use crate::util::confined::open_inside;
use crate::util::files::{cannot_write, children, create_private_dir, remove_old_files};
use crate::util::process::off_thread;
use crate::util::text::{describe_size, one_line};
use crate::util::time::Timestamp;

const MAX_LISTED: usize = 200;
/// The most disk space that the copies of unsent files may use.
const WAITING_LIMIT: u64 = 10 * PHONE_FILE_LIMIT;
const CONFIRM_TITLE: &str = "Send this file?";
const CONFIRM_LABEL: &str = "Send it";
/// The size from which an upload is slow enough that the phone is told that it has begun.
const SLOW_UPLOAD: u64 = 2 << 20;

/// Sends the file that the user typed, or lists the folder.
pub async fn file(call: &Call<'_>, typed: String) -> Result<Reply> {
    require_phone(call).await?;
    let project = call.project.clone();
    let home = call.server.paths().home.clone();
    let base = call.caller.base(&project).to_owned();
    let file = off_thread(move || {
        // A script can name a project that its own folder is not in.
        let is_inside = NamedFile::at(&project, &base).is_ok();
        NamedFile::find(&project, if is_inside { &base } else { project.path() }, &home, &typed)
    })
    .await??;
    if file.metadata.is_dir() {
        return list_folder(call, file.path).await;
    }
    ask_or_send(call, file).await
}

/// Sends the image of a turn. Asks first if the image has changed since that turn.
pub async fn image(call: &Call<'_>, image: TurnImage) -> Result<Reply> {
    require_phone(call).await?;
    let file = find_again(call, image.path).await?;
    if images::modified(&file.metadata) == image.modified {
        return ask_or_send(call, file).await;
    }
    let mut warning = format!(
        "\"{}\" has changed since that turn. Friday can only send it as it is now.",
        file.path
    );
    if let Some(privacy) = privacy_warning(call, &file).await? {
        warning = format!("{warning}\n{privacy}");
    }
    Ok(confirm(call, warning, file.path))
}

pub async fn send_confirmed(call: &Call<'_>, path: FilePath) -> Result<Reply> {
    require_phone(call).await?;
    // The confirmed path had no link in it. If it has one now, copying the file fails.
    send(call, path).await
}

async fn require_phone(call: &Call<'_>) -> Result<()> {
    if call.caller.audience() == Audience::Phone {
        return Ok(());
    }
    phones::wait_for_bot(call.server)
        .await
        .context("Cannot send files to a phone")?;
    let state = call.server.state();
    ensure!(
        !state.phones.allowed_users(&state.config.telegram).is_empty(),
        "No phone is paired. To pair one, run `friday telegram pair`."
    );
    Ok(())
}

async fn find_again(call: &Call<'_>, path: FilePath) -> Result<NamedFile> {
    let project = call.project.clone();
    off_thread(move || NamedFile::at(&project, path.as_path())).await?
}

async fn ask_or_send(call: &Call<'_>, file: NamedFile) -> Result<Reply> {
    ensure!(
        file.metadata.is_file(),
        "\"{}\" is not a regular file, so Friday cannot send it.",
        file.path
    );
    check_size(&file.path, file.metadata.len())?;
    match privacy_warning(call, &file).await? {
        Some(warning) => Ok(confirm(call, warning, file.path)),
        None => send(call, file.path).await,
    }
}

async fn privacy_warning(call: &Call<'_>, file: &NamedFile) -> Result<Option<String>> {
    let project = call.project.clone();
    let file = file.clone();
    off_thread(move || {
        let reason = file.why_private(&project)?;
        Some(format!(
            "\"{}\" {reason}, so it may hold passwords or keys. Telegram can read every file that Friday sends.",
            file.path
        ))
    })
    .await
}

fn confirm(call: &Call, warning: String, path: FilePath) -> Reply {
    Reply::confirm(
        CONFIRM_TITLE,
        warning,
        CONFIRM_LABEL,
        call.request(ConfirmedAction::SendFile(path)),
    )
}

fn check_size(path: &FilePath, bytes: u64) -> Result<()> {
    ensure!(bytes > 0, "\"{path}\" is empty, so there is nothing to send.");
    ensure!(
        bytes <= PHONE_FILE_LIMIT,
        "\"{path}\" is too large to send ({}). Telegram's limit is 50 MB, so compress or split the file.",
        describe_size(bytes)
    );
    Ok(())
}

async fn send(call: &Call<'_>, path: FilePath) -> Result<Reply> {
    let project = call.project.clone();
    let paths = Paths::clone(&call.server.paths());
    let file = off_thread(move || copy(&project, path, &paths)).await??;
    let sending = format!("Sending \"{}\" ({})", file.path, describe_size(file.bytes));
    if call.caller.audience() == Audience::Phone {
        let text = if file.bytes < SLOW_UPLOAD {
            String::new()
        } else {
            format!("{sending}…")
        };
        return Ok(Reply::new(text, Outcome::File(file)));
    }
    let event = Event::File {
        project: call.project.id.clone(),
        conversation: call.conversation,
        file,
    };
    call.server.change(|state| state.clients.tell_phones(&event));
    let trouble = call
        .server
        .state()
        .phones
        .bridge()
        .and_then(|status| status.trouble.clone());
    Ok(Reply::done(match trouble {
        Some(trouble) => format!("{sending} to your phone. It may be late: {trouble}"),
        None => format!("{sending} to your phone."),
    }))
}

fn copy(project: &Project, path: FilePath, paths: &Paths) -> Result<PhoneFile> {
    let original = open_inside(project.id.path(), path.as_path()).with_context(|| format!("Cannot read \"{path}\""))?;
    check_size(&path, original.metadata()?.len())?;
    let folder = paths.outgoing();
    create_private_dir(&folder)?;
    remove_old_files(&folder, PHONE_FILE_PATIENCE);
    let waiting: u64 = children(&folder)
        .filter_map(|entry| entry.metadata().ok())
        .map(|it| it.len())
        .sum();
    ensure!(
        waiting < WAITING_LIMIT,
        "Files of {} are still waiting to be sent to Telegram. Try again when they have arrived.",
        describe_size(waiting)
    );
    let mut temporary = NamedTempFile::new_in(&folder).with_context(|| cannot_write(&folder))?;
    // The file can grow or shrink while it is copied, so limit the copy and check its size again.
    let bytes =
        io::copy(&mut original.take(PHONE_FILE_LIMIT + 1), &mut temporary).with_context(|| cannot_write(&folder))?;
    check_size(&path, bytes)?;
    let copy = unique_number();
    temporary.persist(folder.join(copy.to_string()))?;
    Ok(PhoneFile {
        copy,
        path,
        bytes,
        copied: Timestamp::now(),
    })
}

async fn list_folder(call: &Call<'_>, folder: FilePath) -> Result<Reply> {
    let path = call.project.id.path().join(folder.as_path());
    let mut names = off_thread(move || {
        let mut names = Vec::new();
        for entry in fs::read_dir(path)?
            .flatten()
            .filter(|entry| entry.file_name() != ".git")
        {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            names.push(format!("{}{slash}", entry.file_name().to_string_lossy()));
        }
        names.sort_by_cached_key(|name| (name.starts_with('.'), name.to_lowercase()));
        io::Result::Ok(names)
    })
    .await?
    .with_context(|| format!("Cannot list the folder \"{folder}\""))?;
    let mut text = match (folder.0.is_empty(), names.is_empty()) {
        (true, _) => "Usage: /file PATH".to_owned(),
        (false, true) => format!("\"{folder}\" is an empty folder."),
        (false, false) => format!("\"{folder}\" is a folder. Choose a file in it."),
    };
    if names.is_empty() {
        return Ok(Reply::done(text));
    }
    if names.len() > MAX_LISTED {
        text += &format!(
            "\nThese are the first {MAX_LISTED} of {} names. For another file, type its path.",
            names.len()
        );
        names.truncate(MAX_LISTED);
    }
    let choice = |name: &String| {
        // An absolute path cannot be mistaken for a quotation or for `~`.
        let path = call.project.id.path().join(folder.as_path()).join(name);
        Choice::new(
            one_line(name),
            "",
            call.request(Command::File(path.to_string_lossy().into_owned())),
        )
    };
    Ok(Reply::menu(text, MenuKind::Files, names.iter().map(choice).collect()))
}
