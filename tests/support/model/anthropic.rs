//! The Messages API, for Claude and opencode.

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
    let is_claude = items(&request["tools"]).any(|tool| tool["name"] == "Read");
    let path_key = if is_claude { "file_path" } else { "filePath" };
    let call = |name: &str, input: Value| {
        let name = if is_claude {
            name.to_owned()
        } else {
            name.to_lowercase()
        };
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
        Reply::Read(file) => call("Read", json!({path_key: file})),
        Reply::Write(file) => call("Write", json!({path_key: file, "content": WRITTEN})),
        Reply::Run(command) => call("Bash", json!({"command": command, "description": "A command"})),
        Reply::Start(command) => call("Bash", json!({"command": command, "run_in_background": true})),
        Reply::Use(tool, input) => call(&tool, input),
        Reply::Delegate(prompt) => call(
            "Task",
            json!({"prompt": prompt, "description": "A task", "subagent_type": "general"}),
        ),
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
