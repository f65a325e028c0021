//! Finds the plan in a tool call that asks the user to approve a plan.

use std::path::PathBuf;

use agent_client_protocol::v1::schema as acp;
use serde_json::Value;

/// Claude's name for the argument that says where the plan is stored.
const FILE_ARGUMENT: &str = "planFilePath";

/// Returns the file from which the agent reads the plan after the user has approved it.
pub fn file(call: &acp::ToolCallUpdateFields) -> Option<PathBuf> {
    let path = call.raw_input.as_ref()?.get(FILE_ARGUMENT)?.as_str()?;
    (call.kind == Some(acp::ToolKind::SwitchMode)).then(|| path.into())
}

/// Moves a plan from the call's arguments to its content, so that the plan is shown once, as Markdown. Codex sends the
/// plan only as an argument, and Claude sends it in both places.
pub fn move_to_content(call: &mut acp::ToolCallUpdateFields) {
    if call.kind != Some(acp::ToolKind::SwitchMode) {
        return;
    }
    // If the model wrote no plan file, Claude shows the plan in an update, and then asks for approval with empty content.
    // That request must not erase the plan.
    call.content.take_if(|content| content.is_empty());
    let Some(Value::Object(arguments)) = &mut call.raw_input else {
        return;
    };
    if let Some(plan) = arguments.get("plan").and_then(Value::as_str).map(str::to_owned) {
        arguments.remove("plan");
        arguments.remove(FILE_ARGUMENT);
        let plan = acp::ToolCallContent::from(plan);
        let content = call.content.get_or_insert_default();
        content.retain(|other| *other != plan);
        content.insert(0, plan);
    }
}
