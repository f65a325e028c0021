//! Converts the arguments, edits and output of an ACP tool call into text for the transcript.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema as acp;
use serde_json::Value;

use super::claude_results::without_error_tags;
use super::edits::Edit;
use super::{content, plan};
use crate::model::{CUT_MARK_BYTES, Progress, TOOL_OUTPUT_LIMIT, ToolOutput, ToolPatch, Verb};
use crate::util::files::abbreviate;
use crate::util::process::off_thread;
use crate::util::text::head_and_tail;

/// The names of the tool arguments that are hidden if the call has a diff, because the diff shows the same information.
/// The names are in lower case, without `_`.
const SHOWN_BY_DIFF: [&str; 5] = ["filepath", "oldstring", "newstring", "content", "diff"];

/// The folders that paths are shown relative to.
#[derive(Default)]
pub struct PathBase {
    pub project: PathBuf,
    pub home: PathBuf,
}

impl PathBase {
    fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.project) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            Ok(inside) => inside.display().to_string(),
            Err(_) => abbreviate(path, &self.home),
        }
    }

    fn shorten_paths_in(&self, title: &str) -> String {
        let words = title.split(' ').map(|word| {
            let path = word.trim_matches(['\'', '"', '`']);
            if path.starts_with('/') {
                word.replace(path, &self.show(Path::new(path)))
            } else {
                word.to_owned()
            }
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// Converts an ACP tool call update. This runs on another thread, because comparing large files would block the server.
pub async fn patch(mut update: acp::ToolCallUpdate, base: Arc<PathBase>) -> ToolPatch {
    plan::move_to_content(&mut update.fields);
    off_thread(move || convert(update, &base)).await.unwrap_or_default()
}

fn convert(
    acp::ToolCallUpdate {
        tool_call_id, fields, ..
    }: acp::ToolCallUpdate,
    base: &PathBase,
) -> ToolPatch {
    let progress = fields.status.map(progress);
    let has_ended = progress.is_some_and(|progress| !progress.is_open());
    let input = fields.raw_input.as_ref().unwrap_or(&Value::Null);
    let mut output: Option<Vec<_>> = match (fields.content, fields.raw_output) {
        (Some(content), _) => Some(
            content
                .into_iter()
                .filter_map(|content| output(content, input, has_ended, base))
                .collect(),
        ),
        (None, Some(Value::String(text))) if progress == Some(Progress::Failed) => Some(vec![ToolOutput::plain(text)]),
        (None, _) => None,
    };
    // Drop any output that only repeats the `description` argument. Claude sends a command's description in both
    // places.
    if let Some(outputs) = &mut output {
        outputs.retain(|output| input["description"] != output.text);
    }
    let outputs = output.as_deref().unwrap_or_default();

    let mut files: Vec<_> = outputs.iter().filter_map(|output| output.diff_of.clone()).collect();
    if files.is_empty() {
        files.extend(
            fields
                .locations
                .iter()
                .flatten()
                .map(|location| base.show(&location.path)),
        );
    }
    files.dedup();
    let verb = verb(fields.kind, fields.title.as_deref(), input, outputs);
    // Paths are only shortened in titles that are about files. A command must be shown exactly as it runs.
    let is_about_files = verb.is_some_and(|verb| verb != Verb::Run) || (verb.is_none() && !files.is_empty());
    ToolPatch {
        id: tool_call_id.to_string(),
        parent: None,
        title: fields.title.map(|title| {
            if is_about_files {
                base.shorten_paths_in(&title)
            } else {
                title
            }
        }),
        verb,
        progress,
        input: fields.raw_input.map(|input| arguments(input, outputs, base)),
        files: (!files.is_empty()).then_some(files),
        output,
        more_output: None,
    }
}

fn verb(kind: Option<acp::ToolKind>, title: Option<&str>, input: &Value, outputs: &[ToolOutput]) -> Option<Verb> {
    let creates = |output: &ToolOutput| output.diff_of.is_some() && output.text.starts_with("@@ -0,0 ");
    if !outputs.is_empty() && outputs.iter().all(creates) {
        return Some(Verb::Write);
    }
    if input["subagent_type"].is_string() {
        return Some(Verb::Agent);
    }
    Some(match kind? {
        acp::ToolKind::Read => Verb::Read,
        acp::ToolKind::Edit if title.is_some_and(|title| title.to_lowercase().starts_with("writ")) => Verb::Write,
        acp::ToolKind::Edit => Verb::Edit,
        acp::ToolKind::Delete => Verb::Delete,
        acp::ToolKind::Move => Verb::Move,
        acp::ToolKind::Search => Verb::Search,
        acp::ToolKind::Execute => Verb::Run,
        acp::ToolKind::Fetch => Verb::Fetch,
        acp::ToolKind::SwitchMode => Verb::Plan,
        _ => Verb::Other,
    })
}

fn progress(status: acp::ToolCallStatus) -> Progress {
    match status {
        acp::ToolCallStatus::InProgress => Progress::Running,
        acp::ToolCallStatus::Completed => Progress::Done,
        acp::ToolCallStatus::Failed => Progress::Failed,
        _ => Progress::Pending,
    }
}

/// Formats a call's arguments. The command and its description come first. Each other argument follows with its name,
/// unless the diff or the output already shows it.
fn arguments(input: Value, outputs: &[ToolOutput], base: &PathBase) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Value::Object(mut fields) = input else {
        return if input.is_null() { String::new() } else { plain(&input) };
    };
    let mut lines = Vec::new();
    if let Some(command) = fields.remove("command") {
        lines.push(match command {
            Value::Array(words) => format!("$ {}", shell_words::join(words.iter().map(plain))),
            command => format!("$ {}", plain(&command)),
        });
        lines.extend(
            fields
                .remove("description")
                .map(|purpose| format!("# {}", plain(&purpose))),
        );
    }
    let has_diff = outputs.iter().any(|output| output.diff_of.is_some());
    for (name, value) in &fields {
        let key = name.replace('_', "").to_lowercase();
        let mut text = plain(value);
        if text.starts_with('/') && (key.ends_with("path") || key == "cwd" || key == "workdir") {
            text = base.show(Path::new(&text));
        }
        let is_in_diff = has_diff && (SHOWN_BY_DIFF.contains(&key.as_str()) || *value == false);
        let is_in_output = outputs.iter().any(|output| output.text.trim() == text.trim());
        if !is_in_diff && !is_in_output && !(text == "." && (key == "cwd" || key == "workdir")) {
            lines.push(format!("{}: {text}", in_words(name)));
        }
    }
    lines.join("\n")
}

/// Turns an argument's name into words. Both `file_path` and `filePath` become `File path`.
fn in_words(name: &str) -> String {
    let mut words = String::new();
    let mut previous = '_';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            words.push(' ');
        }
        match c {
            '_' => words.push(' '),
            _ if words.is_empty() => words.extend(c.to_uppercase()),
            _ => words.extend(c.to_lowercase()),
        }
        previous = c;
    }
    words
}

/// Converts one piece of a call's content. Long text is only shortened once the call has ended, because until then the
/// user may have to approve the call and must see all of it.
fn output(content: acp::ToolCallContent, input: &Value, has_ended: bool, base: &PathBase) -> Option<ToolOutput> {
    match content {
        acp::ToolCallContent::Content(content) => {
            let text = content::text(content.content);
            let text = without_error_tags(unfenced(&text).unwrap_or(&text));
            let limit = if has_ended && text.len() > TOOL_OUTPUT_LIMIT {
                TOOL_OUTPUT_LIMIT - CUT_MARK_BYTES
            } else {
                usize::MAX
            };
            Some(ToolOutput::plain(head_and_tail(text, limit)))
        }
        acp::ToolCallContent::Diff(diff) => {
            let edit = Edit {
                path: &base.project.join(&diff.path),
                old: diff.old_text.as_deref().unwrap_or_default(),
                new: &diff.new_text,
                replaces_all: input["replace_all"] == true || input["replaceAll"] == true,
            };
            Some(ToolOutput {
                diff_of: Some(base.show(edit.path)),
                text: edit.diff(),
            })
        }
        _ => None,
    }
}

/// Returns the text inside a Markdown fence, if the fence surrounds all of `text`. Claude wraps plain output that way.
fn unfenced(text: &str) -> Option<&str> {
    let (opening, rest) = text.split_once('\n')?;
    let fence = opening.trim_end_matches(char::is_alphanumeric);
    let inside = rest.trim_end().strip_suffix(fence)?;
    (fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`') && !inside.contains(fence)).then_some(inside)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn base() -> PathBase {
        PathBase {
            project: "/home/me/api".into(),
            home: "/home/me".into(),
        }
    }

    #[test]
    fn no_argument_is_hidden_unless_something_else_shows_it() {
        let edit = json!({"file_path": "/home/me/.bashrc", "oldString": "x", "replace_all": true});
        let diff = ToolOutput {
            diff_of: Some("~/.bashrc".into()),
            text: "-x".into(),
        };
        assert_eq!(arguments(edit.clone(), &[diff], &base()), "Replace all: true");
        assert_eq!(
            arguments(edit, &[], &base()),
            "File path: ~/.bashrc\nOld string: x\nReplace all: true"
        );
        let run = |cwd| {
            arguments(
                json!({"cwd": cwd, "command": ["rm", "a b"], "description": "Tidy"}),
                &[],
                &base(),
            )
        };
        assert_eq!(run("/"), "$ rm 'a b'\n# Tidy\nCwd: /");
        assert_eq!(run("/home/me/api"), "$ rm 'a b'\n# Tidy");
    }

    #[test]
    fn paths_in_a_title_are_shortened_but_not_in_a_command() {
        let title = |kind, title| {
            let update = serde_json::from_value(json!({"toolCallId": "1", "kind": kind, "title": title})).unwrap();
            convert(update, &base()).title.unwrap()
        };
        assert_eq!(
            title("search", "a in '/home/me/api/src' /home/me/api2"),
            "a in 'src' ~/api2"
        );
        assert_eq!(title("execute", "rm -r /home/me/api/"), "rm -r /home/me/api/");
    }

    #[test]
    fn only_a_fence_around_the_whole_text_is_removed() {
        assert_eq!(unfenced("```console\nhi\n```"), Some("hi\n"));
        assert_eq!(unfenced("```\na\n```\nand\n```\nb\n```"), None);
    }
}
