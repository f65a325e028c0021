//! The Messages API, for Claude, opencode, copilot, goose and kimi.

use serde_json::{Value, json};

use super::{Chat, Reply, Response, WRITTEN, event_stream, fresh_id, items, texts};

pub fn read(request: &Value) -> Chat {
    let mut chat = Chat::default();
    if items(&request["tools"]).next().is_none() {
        chat.side_answer = Some("A title".into());
    }
    for message in items(&request["messages"]).filter(|message| message["role"] == "user") {
        chat.add_text(&message["content"]);
        for block in items(&message["content"]) {
            chat.add_text(&block["text"]);
            if block["type"] == "tool_result" {
                chat.result = texts(&block["content"])
                    .split("<system-reminder>")
                    .next()
                    .map(str::to_owned);
            }
        }
    }
    chat
}

pub fn write(request: &Value, reply: Reply) -> Response {
    let call = |Call { name, input }| {
        let opening = json!({"type": "tool_use", "id": fresh_id("toolu"), "name": name, "input": {}});
        (
            opening,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let (opening, delta, stop_reason) = match reply {
        Reply::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        action => call(tool_call(request, action)),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let mut message = json!({"id": fresh_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    if request["stream"] != true {
        message["content"] = json!([{"type": "text", "text": delta["text"]}]);
        message["stop_reason"] = stop_reason.into();
        return Response::json(200, &message);
    }
    event_stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

struct Call {
    name: String,
    input: Value,
}

/// Each agent has its own names for its tools and their arguments, so this takes them from the request.
fn tool_call(request: &Value, action: Reply) -> Call {
    const SHELLS: &[&str] = &["bash", "shell"];
    const PATH_KEYS: &[&str] = &["file_path", "filePath", "path"];
    let find = |names: &[&str]| {
        items(&request["tools"]).find(|tool| names.contains(&texts(&tool["name"]).to_lowercase().as_str()))
    };
    // Each argument has the keys that agents use for it. An argument that the tool does not take is left out.
    let call = |names: &[&str], arguments: &[(&[&str], Value)]| {
        let tool = find(names).unwrap_or_else(|| panic!("the agent has none of the tools {names:?}"));
        let mut input = json!({});
        for (keys, value) in arguments {
            if let Some(key) = keys
                .iter()
                .find(|key| tool["input_schema"]["properties"].get(key).is_some())
            {
                input[key] = value.clone();
            }
        }
        Call {
            name: texts(&tool["name"]),
            input,
        }
    };
    let run = |command: String| {
        call(
            SHELLS,
            &[(&["command"], json!(command)), (&["description"], json!("A command"))],
        )
    };
    match action {
        // goose reads through its shell.
        Reply::Read(file) if find(&["read", "view"]).is_none() => run(format!("cat {}", file.display())),
        Reply::Read(file) => call(&["read", "view"], &[(PATH_KEYS, json!(file))]),
        Reply::Write(file) => call(
            &["write", "create"],
            &[(PATH_KEYS, json!(file)), (&["content", "file_text"], json!(WRITTEN))],
        ),
        Reply::Run(command) => run(command),
        Reply::Start(command) => call(
            SHELLS,
            &[(&["command"], json!(command)), (&["run_in_background"], json!(true))],
        ),
        Reply::Delegate(prompt) => call(
            &["task"],
            &[
                (&["prompt"], json!(prompt)),
                (&["description"], json!("A task")),
                (&["subagent_type"], json!("general")),
            ],
        ),
        Reply::Use(name, input) => Call { name, input },
        Reply::Say(_) => unreachable!("an answer is no tool call"),
    }
}
