//! Tool calls: turning their arguments, edits and output into text.

use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use serde_json::Value;
use similar::TextDiff;

use super::content;
use crate::model::{CUT_MARK_BYTES, Progress, TOOL_OUTPUT_LIMIT, ToolOutput, ToolPatch};
use crate::util::process::off_thread;
use crate::util::text::head_and_tail;

/// Past this the diff is still right, only not the shortest.
const DIFF_EFFORT: Duration = Duration::from_millis(500);
/// Arguments that a diff shows better, in lower case and without `_`.
const SHOWN_BY_DIFF: [&str; 5] = ["filepath", "oldstring", "newstring", "content", "diff"];

/// Runs off the core's thread, since comparing large files takes a while.
pub async fn patch(update: acp::ToolCallUpdate) -> ToolPatch {
    off_thread(|| convert(update))
        .await
        .unwrap_or_default()
}

fn convert(
    acp::ToolCallUpdate {
        tool_call_id, fields, ..
    }: acp::ToolCallUpdate,
) -> ToolPatch {
    let has_ended = fields.status.is_some_and(|status| !progress(status).is_open());
    let mut output: Option<Vec<_>> = match (fields.content, fields.raw_output) {
        (Some(content), _) => Some(
            content
                .into_iter()
                .filter_map(|content| output(content, has_ended))
                .collect(),
        ),
        (None, Some(Value::String(text))) if fields.status == Some(acp::ToolCallStatus::Failed) => {
            Some(vec![ToolOutput { diff_of: None, text }])
        }
        (None, _) => None,
    };
    // Claude gives a command's description twice.
    let description = fields
        .raw_input
        .as_ref()
        .and_then(|input| input["description"].as_str());
    if let Some(outputs) = &mut output {
        outputs.retain(|output| Some(output.text.as_str()) != description);
    }
    let has_diff = output.iter().flatten().any(|output| output.diff_of.is_some());
    ToolPatch {
        id: tool_call_id.to_string(),
        title: fields.title,
        verb: fields.kind.map(verb),
        progress: fields.status.map(progress),
        input: fields.raw_input.map(|input| arguments(input, has_diff)),
        output,
        more_output: None,
    }
}

fn verb(kind: acp::ToolKind) -> &'static str {
    match kind {
        acp::ToolKind::Read => "Read",
        acp::ToolKind::Edit => "Edit",
        acp::ToolKind::Delete => "Delete",
        acp::ToolKind::Move => "Move",
        acp::ToolKind::Search => "Search",
        acp::ToolKind::Execute => "Run",
        acp::ToolKind::Fetch => "Fetch",
        _ => "",
    }
}

fn progress(status: acp::ToolCallStatus) -> Progress {
    match status {
        acp::ToolCallStatus::InProgress => Progress::Running,
        acp::ToolCallStatus::Completed => Progress::Done,
        acp::ToolCallStatus::Failed => Progress::Failed,
        _ => Progress::Pending,
    }
}

/// The command as typed, then every other argument by name.
fn arguments(input: Value, has_diff: bool) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Value::Object(mut fields) = input else {
        return if input.is_null() { String::new() } else { plain(&input) };
    };
    let command = fields.remove("command").map(|command| match command {
        Value::Array(words) => format!("$ {}", shell_words::join(words.iter().map(plain))),
        command => format!("$ {}", plain(&command)),
    });
    let in_diff = |name: &str| has_diff && SHOWN_BY_DIFF.contains(&name.replace('_', "").to_lowercase().as_str());
    let named = fields
        .iter()
        .filter(|(name, value)| !(in_diff(name) || has_diff && **value == false))
        .map(|(name, value)| format!("{name}: {}", plain(value)));
    command.into_iter().chain(named).collect::<Vec<_>>().join("\n")
}

/// A call that has not ended may be up for approval, which shows all of it.
fn output(content: acp::ToolCallContent, has_ended: bool) -> Option<ToolOutput> {
    match content {
        acp::ToolCallContent::Content(content) => {
            let text = content::text(content.content);
            let text = unfenced(&text).unwrap_or(&text);
            let limit = if has_ended && text.len() > TOOL_OUTPUT_LIMIT {
                TOOL_OUTPUT_LIMIT - CUT_MARK_BYTES
            } else {
                usize::MAX
            };
            Some(ToolOutput {
                diff_of: None,
                text: head_and_tail(text, limit).into_owned(),
            })
        }
        acp::ToolCallContent::Diff(diff) => Some(ToolOutput {
            diff_of: Some(diff.path.to_string_lossy().into_owned()),
            text: unified(diff.old_text.as_deref().unwrap_or_default(), &diff.new_text),
        }),
        _ => None,
    }
}

/// Claude wraps plain output in a Markdown fence.
fn unfenced(text: &str) -> Option<&str> {
    let (opening, rest) = text.split_once('\n')?;
    let fence = opening.trim_end_matches(char::is_alphanumeric);
    let inside = rest.trim_end().strip_suffix(fence)?;
    (fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`') && !inside.contains(fence)).then_some(inside)
}

/// Hunks without line numbers, which would be wrong for agents that send only a fragment.
fn unified(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let diff = TextDiff::configure().timeout(DIFF_EFFORT).diff_slices(&old, &new);
    let hunk = |operations: &Vec<similar::DiffOp>| -> String {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        changes
            .map(|change| format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n')))
            .collect()
    };
    diff.grouped_ops(3).iter().map(hunk).collect::<Vec<_>>().join("@@\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn distant_changes_become_separate_hunks() {
        let old = "a\n1\n2\n3\n4\n5\n6\n7\nz";
        let new = "A\n1\n2\n3\n4\n5\n6\n7\nZ";
        assert_eq!(unified(old, new), "-a\n+A\n 1\n 2\n 3\n@@\n 5\n 6\n 7\n-z\n+Z\n");
    }

    #[test]
    fn no_argument_is_hidden_unless_the_diff_shows_it() {
        let edit = json!({"file_path": "a", "old_string": "x", "replace_all": true});
        assert_eq!(arguments(edit.clone(), true), "replace_all: true");
        assert_eq!(arguments(edit, false), "file_path: a\nold_string: x\nreplace_all: true");
        assert_eq!(
            arguments(json!({"cwd": "/", "command": ["rm", "a b"]}), false),
            "$ rm 'a b'\ncwd: /"
        );
    }

    #[test]
    fn only_a_fence_around_the_whole_text_is_removed() {
        assert_eq!(unfenced("```console\nhi\n```"), Some("hi\n"));
        assert_eq!(unfenced("```\na\n```\nand\n```\nb\n```"), None);
    }
}
