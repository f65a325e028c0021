//! The Gemini API.

use serde_json::{Value, json};

use super::{Chat, Reply, Response, WRITTEN, event_stream, items};

pub fn read(request: &Value) -> Chat {
    let mut chat = Chat::default();
    if request["generationConfig"]["responseJsonSchema"].is_object() {
        // Gemini picks a model by this rating of the prompt.
        chat.side_answer = Some(json!({"complexity_reasoning": "none", "complexity_score": 1}).to_string());
    } else if request["tools"].is_null() {
        chat.side_answer = Some("A title".into());
    }
    let from_user = items(&request["contents"]).filter(|content| content["role"] == "user");
    for part in from_user.flat_map(|content| items(&content["parts"])) {
        chat.add_text(&part["text"]);
        if let Some(response) = part.pointer("/functionResponse/response") {
            chat.result = Some(response.to_string());
        }
    }
    chat
}

pub fn write(reply: Reply, is_stream: bool) -> Response {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match reply {
        Reply::Say(text) => json!({"text": text}),
        Reply::Read(file) => call("read_file", json!({"file_path": file})),
        Reply::Write(file) => call("write_file", json!({"file_path": file, "content": WRITTEN})),
        Reply::Run(command) => call("run_shell_command", json!({"command": command})),
        Reply::Start(command) => call("run_shell_command", json!({"command": command, "is_background": true})),
        Reply::Delegate(_) | Reply::Use(..) => unimplemented!("only the Messages API has these"),
    };
    let response = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    });
    if is_stream {
        event_stream(&[response])
    } else {
        Response::json(200, &response)
    }
}
