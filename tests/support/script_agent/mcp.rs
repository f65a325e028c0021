//! An MCP server that offers no tools. Benchmarks use it as a server from the user's settings.

use std::io::{self, BufRead};

use serde_json::{Value, json};

pub fn serve() {
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let Some(id) = request.get("id") else { continue };
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "empty", "version": "1"},
            }),
            _ => json!({"tools": []}),
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }
}
