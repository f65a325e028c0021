//! Reads and writes files for an agent, so that Friday can ask the user about edits that the agent would make without
//! asking.
//!
//! The kimi agent approves its own edits inside a git repository, and no flag or variable turns that off. However, if
//! the client offers file access, kimi asks the client to do each write. The offer must include reading, because
//! otherwise kimi appends to files by itself.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol as rpc;
use agent_client_protocol::v1::{ConnectionTo, Responder, schema as acp};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::failure::{INTERNAL, NOT_FOUND};
use super::inbox::AgentInbox;
use super::{tools, translate};
use crate::model::{AgentEvent, Answer, Progress, QuestionId, Setting, ToolPatch};
use crate::util::files::normalize;
use crate::util::process::off_thread;

const SIZE_LIMIT: u64 = 32 << 20;
const CHOICES: [(&str, acp::PermissionOptionKind); 3] = [
    ("Allow", acp::PermissionOptionKind::AllowOnce),
    (
        "Allow all edits in this session",
        acp::PermissionOptionKind::AllowAlways,
    ),
    ("Reject", acp::PermissionOptionKind::RejectOnce),
];

pub fn serves(inbox: &AgentInbox, method: &str) -> bool {
    let names = acp::CLIENT_METHOD_NAMES;
    inbox.files.is_offered() && [names.fs_read_text_file, names.fs_write_text_file].contains(&method)
}

/// Answers the agent's request to read or write a file.
///
/// The work runs in a separate task, because a write may wait for the user's approval. The connection handles no other
/// request or response from the agent until this function returns.
pub fn serve(
    inbox: Arc<AgentInbox>,
    method: String,
    params: Value,
    responder: Responder<Value>,
    connection: &ConnectionTo<rpc::Agent>,
) -> rpc::Result<()> {
    connection.spawn(async move {
        let cancellation = responder.cancellation();
        let outcome = if method == acp::CLIENT_METHOD_NAMES.fs_read_text_file {
            read(params).await
        } else {
            write(&inbox, params, cancellation.cancelled()).await
        };
        let sent = match outcome {
            Ok(response) => responder.respond(response),
            Err(error) => {
                let code = if error.kind() == ErrorKind::NotFound {
                    NOT_FOUND
                } else {
                    INTERNAL
                };
                responder.respond_with_error(rpc::Error::new(code, error.to_string()))
            }
        };
        if sent.is_err() {
            tracing::debug!("Cannot send the result of a file request to the agent.");
        }
        Ok(())
    })
}

async fn read(params: Value) -> io::Result<Value> {
    let request: acp::ReadTextFileRequest = serde_json::from_value(params)?;
    let text = on_disk(request.path, read_text).await?;
    let skipped = request.line.map_or(0, |line| line.saturating_sub(1) as usize);
    let limit = request.limit.map_or(usize::MAX, |limit| limit as usize);
    let content: String = text.split_inclusive('\n').skip(skipped).take(limit).collect();
    Ok(json!({"content": content}))
}

async fn write(inbox: &AgentInbox, params: Value, withdrawn: impl Future<Output = ()>) -> io::Result<Value> {
    if inbox.files.is_read_only() {
        return Err(io::Error::other("A reviewer cannot change files."));
    }
    let request: acp::WriteTextFileRequest = serde_json::from_value(params)?;
    let project = inbox.path_base().project.clone();
    let is_unasked = on_disk(request.path.clone(), move |file| {
        Ok(agent_skips_its_question(file, &project))
    })
    .await?;
    if is_unasked && wants_questions(inbox) {
        write_if_approved(inbox, request, withdrawn).await?;
    } else {
        on_disk(request.path, move |file| fs::write(file, request.content)).await?;
    }
    Ok(json!({}))
}

/// Returns true if the agent writes `file` without asking the user itself. The kimi agent does that if the file is
/// inside the project and the project is inside a git repository.
fn agent_skips_its_question(file: &Path, project: &Path) -> bool {
    let real_project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    let spellings = [project, &real_project];
    let is_inside = spellings.iter().any(|project| normalize(file).starts_with(project));
    let mut folders = spellings.iter().flat_map(|project| project.ancestors());
    is_inside && folders.any(|folder| folder.join(".git").exists())
}

fn wants_questions(inbox: &AgentInbox) -> bool {
    let free_modes = inbox.profile().edits_through_friday.unwrap_or_default();
    let modes = inbox.setting(Setting::MODE);
    let is_free = modes.is_some_and(|(modes, _)| free_modes.contains(&modes.current.as_str()));
    !is_free && !inbox.files.allows_all_edits()
}

async fn write_if_approved(
    inbox: &AgentInbox,
    request: acp::WriteTextFileRequest,
    withdrawn: impl Future<Output = ()>,
) -> io::Result<()> {
    let shown = on_disk(request.path.clone(), text_to_replace).await?;
    let id = QuestionId::fresh();
    let call_id = format!("write-{id}");
    let diff = acp::Diff::new(&request.path, &request.content).old_text(shown.clone());
    let fields = acp::ToolCallUpdateFields::new()
        .kind(acp::ToolKind::Edit)
        .title(format!("Write {}", request.path.display()))
        .content(vec![diff.into()]);
    let tool = tools::patch(acp::ToolCallUpdate::new(call_id.clone(), fields), inbox.path_base()).await;

    let outcome = if is_approved(inbox, id, tool, withdrawn).await {
        on_disk(request.path, move |file| {
            if text_to_replace(file)? != shown {
                return Err(io::Error::other(
                    "The file changed while the user was being asked. Read it again.",
                ));
            }
            fs::write(file, request.content)
        })
        .await
    } else {
        Err(io::Error::other(
            "The user rejected this edit. Do not make it in another way.",
        ))
    };
    let ended = ToolPatch {
        id: call_id,
        progress: Some(if outcome.is_ok() {
            Progress::Done
        } else {
            Progress::Failed
        }),
        ..ToolPatch::default()
    };
    inbox.report(AgentEvent::Tool(ended)).await;
    outcome
}

async fn is_approved(inbox: &AgentInbox, id: QuestionId, tool: ToolPatch, withdrawn: impl Future<Output = ()>) -> bool {
    let options = CHOICES
        .iter()
        .map(|(label, kind)| translate::question_option(&acp::PermissionOption::new(*label, *label, *kind)))
        .collect();
    let (sender, answer) = oneshot::channel();
    inbox.await_answer(id, move |answer| _ = sender.send(answer));
    inbox
        .report(AgentEvent::Approval {
            id,
            tool,
            options,
            plan_file: None,
        })
        .await;
    let answer = tokio::select! {
        answer = answer => answer,
        () = withdrawn => {
            inbox.answer(id, Answer::Dismissed);
            inbox.report(AgentEvent::Withdrawn(id)).await;
            return false;
        }
    };
    let Ok(Answer::Option(index)) = answer else {
        return false;
    };
    match CHOICES.get(index) {
        Some((_, acp::PermissionOptionKind::AllowOnce)) => true,
        Some((_, acp::PermissionOptionKind::AllowAlways)) => {
            inbox.files.allow_all_edits();
            true
        }
        _ => false,
    }
}

/// Returns the file's text, or `None` for a new file.
///
/// Fails if the file's folder is missing. The kimi agent then creates the folder and repeats the write request. Without
/// this failure, the user would be asked twice.
fn text_to_replace(file: &Path) -> io::Result<Option<String>> {
    match read_text(file) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound && file.parent().is_some_and(Path::is_dir) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Reads a text file. Fails if it is not UTF-8, because an edit would write such a file back damaged.
fn read_text(file: &Path) -> io::Result<String> {
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > SIZE_LIMIT {
        return Err(io::Error::other(
            "Cannot read the file, because it is larger than 32 MiB or is not a regular file.",
        ));
    }
    fs::read_to_string(file)
}

async fn on_disk<T: Send + 'static>(
    file: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    if !file.is_absolute() {
        return Err(io::Error::other("The path must be absolute."));
    }
    off_thread(move || work(&file)).await.map_err(io::Error::other)?
}
