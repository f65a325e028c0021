//! Turns an agent's errors into messages for the user.

use agent_client_protocol as rpc;
use serde_json::Value;

use crate::model::AgentCommand;
use crate::util::text::head_and_tail;

const AUTH_REQUIRED: i32 = -32000;
/// The HTTP status for a missing login. Gemini uses its model's HTTP status as the error code.
const UNAUTHORIZED: i32 = 401;
pub const NOT_FOUND: i32 = -32002;
pub const INTERNAL: i32 = -32603;

#[derive(Debug)]
pub enum Failure {
    /// The connection has closed. The process's exit status and output explain why.
    Gone,
    /// The agent needs a login. The text is the agent's own message.
    LoggedOut(String),
    /// The agent answered a request with an error.
    Refused {
        code: i32,
        words: String,
        data: Option<Box<Value>>,
    },
    Other(String),
}

impl From<rpc::Error> for Failure {
    fn from(error: rpc::Error) -> Self {
        if rpc::is_incoming_transport_closed(&error) || rpc::is_connection_terminated(&error) {
            return Self::Gone;
        }
        let mut words = plain(&error.message);
        let details = error
            .data
            .as_ref()
            .and_then(|data| data.get("details").unwrap_or(data).as_str())
            .map(plain);
        if let Some(details) = details.filter(|details| !words.contains(details)) {
            words = format!("{words}: {details}");
        }
        // Remove the generic name of the error code, because it tells the user nothing.
        let words = words
            .trim_start_matches("Internal error: ")
            .trim_start_matches("Invalid request: ")
            .to_owned();
        match i32::from(error.code) {
            AUTH_REQUIRED | UNAUTHORIZED => Self::LoggedOut(words),
            code => Self::Refused {
                code,
                words,
                data: error.data.map(Box::new),
            },
        }
    }
}

impl Failure {
    /// Like [`Self::message`], but says which account to log in if `agent` is a named agent.
    pub fn message_for(&self, agent: &AgentCommand) -> String {
        match (self, agent.name()) {
            (Self::LoggedOut(words), Some(name)) => format!(
                "The agent \"{name}\" is not logged in. Use /login in a conversation with that agent (/agent {name} \
                 chooses it), then send the prompt again.{}",
                saying(words)
            ),
            _ => self.message(),
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Gone => "The agent closed its connection.".to_owned(),
            Self::LoggedOut(words) => {
                format!(
                    "The agent is not logged in. Use /login, then send the prompt again.{}",
                    saying(words)
                )
            }
            Self::Refused { words, .. } => reported(words),
            Self::Other(message) => message.clone(),
        }
    }
}

pub fn reported(words: &str) -> String {
    format!("The agent reported an error: {words}")
}

/// Formats the agent's own message, so that it can be appended to a message from Friday.
pub fn saying(words: &str) -> String {
    if words.is_empty() {
        String::new()
    } else {
        format!("\nIt says: {words}")
    }
}

/// Returns an error's text for the user. If it contains a JSON error, only the message of that error is kept.
pub fn plain(text: &str) -> String {
    let text = text.trim();
    let unwrapped = text.match_indices(['{', '[']).take(8).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let value = values.next()?.ok()?;
        // The message can itself contain the JSON error of another API.
        let message = plain(message_in(&value)?);
        Some(format!(
            "{}{message}{}",
            &text[..start],
            &text[start + values.byte_offset()..]
        ))
    });
    head_and_tail(unwrapped.as_deref().unwrap_or(text), 2000).into_owned()
}

fn message_in(value: &Value) -> Option<&str> {
    let places = ["/error/message", "/0/error/message", "/message", "/detail", "/error"];
    places.into_iter().find_map(|place| value.pointer(place)?.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_reduced_to_its_message() {
        let nested = json!({"error": {"message": json!([{"error": {"message": "quota"}}]).to_string()}}).to_string();
        for (text, message) in [
            (r#"{"error":{"code":500,"message":"overloaded"}}"#, "overloaded"),
            (
                r#"API Error: 529 {"type":"error","error":{"message":"busy"}} (try 2)"#,
                "API Error: 529 busy (try 2)",
            ),
            (r#"[400] {"detail":"bad model"}"#, "[400] bad model"),
            (&nested, "quota"),
            (r#"expected {"a": 1} in {x"#, r#"expected {"a": 1} in {x"#),
        ] {
            assert_eq!(plain(text), message);
        }
    }

    #[test]
    fn details_that_repeat_the_message_are_said_once() {
        let body = r#"{"error":{"message":"overloaded"}}"#;
        let error = rpc::Error::new(INTERNAL, "Internal error: overloaded").data(json!({"details": body}));
        assert_eq!(
            Failure::from(error).message(),
            "The agent reported an error: overloaded"
        );
    }
}
