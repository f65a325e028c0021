//! The Responses API, for Codex. Its one tool runs JavaScript, which calls the others.

use serde_json::{Value, json};

use super::{Chat, Reply, Response, WRITTEN, event_stream, fresh_id, items, texts};

pub fn read(request: &Value) -> Chat {
    let mut chat = Chat::default();
    if request["text"]["format"].is_object() {
        chat.side_answer = Some(json!({"title": "A title"}).to_string());
    }
    for item in items(&request["input"]) {
        if item["type"] == "custom_tool_call_output" {
            chat.result = Some(texts(&item["output"]));
        } else if item["role"] == "user" {
            chat.add_text(&texts(&item["content"]).into());
        }
    }
    chat
}

pub fn write(reply: Reply) -> Response {
    let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
    let call = |tool: &str, argument: Value| {
        // The first line has it wait for an approval.
        let input =
            format!("// @exec: {{\"yield_time_ms\": 120000}}\ntext(JSON.stringify(await tools.{tool}({argument})));");
        vec![done(
            json!({"type": "custom_tool_call", "call_id": fresh_id("call"), "name": "exec", "input": input}),
        )]
    };
    let mut events = match reply {
        Reply::Read(file) => call("exec_command", json!({"cmd": format!("cat {}", file.display())})),
        Reply::Run(command) => call("exec_command", json!({"cmd": command})),
        Reply::Write(file) => call(
            "apply_patch",
            format!(
                "*** Begin Patch\n*** Add File: {}\n+{WRITTEN}*** End Patch\n",
                file.display()
            )
            .into(),
        ),
        Reply::Start(command) => call("exec_command", json!({"cmd": command, "yield_time_ms": 300})),
        Reply::Delegate(_) | Reply::Use(..) => unimplemented!("only the Messages API has these"),
        Reply::Say(text) => {
            let id = fresh_id("msg");
            let message =
                |content: Value| json!({"type": "message", "id": id, "role": "assistant", "content": content});
            vec![
                json!({"type": "response.output_item.added", "item": message(json!([]))}),
                json!({"type": "response.output_text.delta", "item_id": id, "delta": text}),
                done(message(json!([{"type": "output_text", "text": text}]))),
            ]
        }
    };
    let response =
        json!({"id": fresh_id("resp"), "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}});
    events.insert(0, json!({"type": "response.created", "response": response}));
    events.push(json!({"type": "response.completed", "response": response}));
    event_stream(&events)
}
