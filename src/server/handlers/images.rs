//! Finds the images that a turn created or looked at.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::call::project_of;
use crate::git::checkpoints::ChangeHistory;
use crate::model::{ConversationId, EntryKind, PageRange, Project, PromptId, Seq, ToolCall, TurnImage, Verb};
use crate::project::named_file::NamedFile;
use crate::protocol::{Outcome, Reply};
use crate::server::effects::handle::Server;
use crate::store::ReadView;
use crate::util::files::{image_type, resolve};
use crate::util::process::off_thread;
use crate::util::time::Timestamp;

const MAX_IMAGES: usize = 3;
/// The most paths that are looked up on the disk for one turn.
const MAX_CANDIDATES: usize = 500;
/// The most entries that are read, counted back from the end of the turn.
const MAX_ENTRIES: Seq = 2000;
/// The most bytes of a tool call's title or input that are searched for paths.
const SEARCHED_BYTES: usize = 4096;
const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// What a transcript tells about the images of one turn.
#[derive(Default)]
struct Clues {
    /// The paths in the turn's tool calls, starting with the last call.
    named: Vec<String>,
    /// The id of the turn's checkpoint, if the turn changed files.
    checkpoint: Option<PromptId>,
}

/// Lists the images of the turn that ends at the entry `end`, newest first.
pub async fn list(server: &Server, conversation: ConversationId, end: Seq) -> Result<Reply> {
    let project = project_of(server, conversation).await?;
    let clues = server
        .store()
        .view(move |view| Ok(read_clues(view, conversation, end)))
        .await??;
    let home = server.paths().home.clone();
    let checkpoints = server.paths().checkpoints();
    let images = off_thread(move || {
        let named = clues.named.iter();
        let mut paths: Vec<_> = named
            .map(|path| resolve(path.as_ref(), project.path(), &home))
            .collect();
        if let Some(prompt) = clues.checkpoint {
            let history = ChangeHistory::peek(&checkpoints, project.id.path(), conversation)?;
            if let Some((record, _)) = history.turn(prompt) {
                paths.extend(record.changes.iter().map(|change| change.path.as_path().to_owned()));
            }
        }
        anyhow::Ok(newest_images(&project, &paths))
    })
    .await??;
    Ok(Outcome::Images(images).into())
}

pub fn modified(metadata: &Metadata) -> Timestamp {
    let whole_seconds = metadata.mtime().saturating_mul(1_000_000);
    Timestamp(whole_seconds.saturating_add(metadata.mtime_nsec() / 1000))
}

fn read_clues(view: &ReadView, conversation: ConversationId, end: Seq) -> Result<Clues> {
    let mut clues = Clues::default();
    let mut before = end;
    while end - before < MAX_ENTRIES {
        let entries = view.page(conversation, PageRange::Before(before))?.entries;
        let Some(oldest) = entries.first() else { break };
        before = oldest.seq;
        for entry in entries.iter().rev() {
            match &entry.kind {
                EntryKind::Prompt { .. } | EntryKind::End(_) => return Ok(clues),
                EntryKind::Changes(prompt) => clues.checkpoint = Some(*prompt),
                EntryKind::Tool(call) => clues.named.extend(images_in_call(call, &entry.text)),
                _ => {}
            }
        }
    }
    Ok(clues)
}

fn images_in_call(call: &ToolCall, title: &str) -> Vec<String> {
    let mut paths: Vec<&str> = call.files.iter().map(String::as_str).collect();
    paths.extend(possible_paths(title));
    // The input of an edit is the file's text, which may mention images that the turn never touched.
    if matches!(call.verb, Verb::Run | Verb::Other) {
        paths.extend(possible_paths(&call.input));
    }
    paths.retain(|path| has_image_name(path.as_ref()));
    paths.into_iter().map(str::to_owned).collect()
}

/// Splits a title or a command line in each way that can give a path. A path can be in quotes, can be all that follows
/// the first word, or can be one word.
fn possible_paths(text: &str) -> impl Iterator<Item = &str> {
    let text = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    let after_first_word = text.split_once(' ').map(|(_, rest)| rest);
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=<>()[],;&|".contains(c));
    text.split(['"', '\'', '`']).chain(after_first_word).chain(words)
}

fn has_image_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn newest_images(project: &Project, paths: &[PathBuf]) -> Vec<TurnImage> {
    let mut tried = HashSet::new();
    let mut found = HashSet::new();
    let mut images: Vec<_> = paths
        .iter()
        .filter(|path| has_image_name(path) && tried.insert(*path))
        .take(MAX_CANDIDATES)
        .filter_map(|path| NamedFile::at(project, path).ok())
        .filter(|file| found.insert(file.path.clone()))
        .filter(|file| image_type(&project.id.path().join(file.path.as_path())).is_some())
        .map(|file| TurnImage {
            modified: modified(&file.metadata),
            path: file.path,
        })
        .collect();
    images.sort_by_key(|image| std::cmp::Reverse(image.modified));
    images.truncate(MAX_IMAGES);
    images
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::{Duration, SystemTime};

    use super::*;
    use crate::model::ProjectId;

    #[test]
    fn a_call_names_an_image_in_its_title_or_its_command() {
        let names = |verb, title, input: &str, path: &str| {
            let call = ToolCall {
                verb,
                input: input.to_owned(),
                ..ToolCall::default()
            };
            images_in_call(&call, title).contains(&path.to_owned())
        };
        assert!(names(Verb::Read, "View my shot.PNG", "", "my shot.PNG"));
        assert!(names(
            Verb::Run,
            "Take a picture",
            "shoot --out=out/a.png; ls",
            "out/a.png"
        ));
        assert!(names(Verb::Other, "screenshot", r#"{"filename":"a b.jpg"}"#, "a b.jpg"));
        assert!(!names(
            Verb::Write,
            "Write index.html",
            "<img src=\"logo.png\">",
            "logo.png"
        ));
    }

    #[test]
    fn only_the_newest_real_images_inside_the_project_are_listed() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("shop");
        fs::create_dir(&root).unwrap();
        let names = ["a.png", "b.png", "c.png", "d.png", "../outside.png", "text.png"];
        for (second, name) in (1..).zip(names) {
            let bytes: &[u8] = if name == "text.png" {
                b"text"
            } else {
                b"\x89PNG\r\n\x1a\n"
            };
            fs::write(root.join(name), bytes).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            File::open(root.join(name)).unwrap().set_modified(time).unwrap();
        }
        let mut paths = names.map(PathBuf::from).to_vec();
        paths.extend([root.join("d.png"), root.join("deleted.png")]);
        let images = newest_images(&ProjectId(root.to_str().unwrap().into()).into(), &paths);
        let listed: Vec<_> = images.iter().map(|image| image.path.to_string()).collect();
        assert_eq!(listed, ["d.png", "c.png", "b.png"]);
    }
}
