//! A stand-in for the Anthropic Messages API, so that a real agent runs real tools without a model.
//!
//! The priming prompt reads `CLAUDE.md`, `please write FILE` writes a file, and anything else is
//! answered with the prompts that the agent sent along.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::http::{Response, Server};

pub fn start(project: PathBuf) -> Server {
    Server::start(move |request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        Some(match request.path.split('?').next()? {
            "/v1/messages" => respond(&body, reply(&body, &project)),
            "/v1/messages/count_tokens" => Response::json(200, &json!({"input_tokens": 10})),
            _ => Response::json(404, &json!({"type": "error", "error": {"type": "not_found_error", "message": "no"}})),
        })
    })
}

/// Content is a string, or a list of blocks.
fn blocks(content: &Value) -> Vec<Value> {
    content.as_array().cloned().unwrap_or_else(|| vec![json!({"type": "text", "text": content})])
}

fn reply(request: &Value, project: &Path) -> Value {
    let say = |text: String| json!({"type": "text", "text": text});
    let (mut prompts, mut result) = (Vec::new(), None);
    let from_user = request["messages"].as_array().into_iter().flatten().filter(|message| message["role"] == "user");
    for block in from_user.flat_map(|message| blocks(&message["content"])) {
        match block["text"].as_str() {
            Some(text) if text.trim_start().starts_with('<') => {}
            Some(text) => {
                prompts.push(text.trim().to_owned());
                result = None;
            }
            None => result = blocks(&block["content"]).first().and_then(|it| it["text"].as_str().map(str::to_owned)),
        }
    }
    let call = |name: &str, input: Value| json!({"type": "tool_use", "id": format!("toolu_{}", prompts.len()), "name": name, "input": input});
    let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    match (prompts.last().filter(|_| has_tools), result) {
        (None, _) => say("A title".into()),
        (_, Some(result)) => say(format!("The tool said: {}", result.lines().next().unwrap_or_default())),
        (Some(prompt), _) if prompt.starts_with("Read CLAUDE.md") => {
            call("Read", json!({"file_path": project.join("CLAUDE.md")}))
        }
        (Some(prompt), _) => match prompt.strip_prefix("please write ") {
            Some(file) => call("Write", json!({"file_path": project.join(file), "content": "written by the agent\n"})),
            None => say(format!("I was told: {}", prompts.join(" / "))),
        },
    }
}

fn respond(request: &Value, block: Value) -> Response {
    let is_call = block["type"] == "tool_use";
    let stop_reason = if is_call { "tool_use" } else { "end_turn" };
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let mut message = json!({"id": format!("msg_{}", request["messages"].as_array().map_or(0, Vec::len)), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    if request["stream"] != true {
        (message["content"], message["stop_reason"]) = (json!([block]), stop_reason.into());
        return Response::json(200, &message);
    }
    let mut opening = block.clone();
    let delta = if is_call {
        opening["input"] = json!({});
        json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})
    } else {
        opening["text"] = "".into();
        json!({"type": "text_delta", "text": block["text"]})
    };
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let stream: String =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect();
    Response { status: 200, content_type: "text/event-stream", body: stream.into() }
}
