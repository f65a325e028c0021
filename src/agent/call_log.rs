//! Writes a debug log line for every ACP message.
//!
//! A line has only the method, the direction and the outcome. Parameters, results and error messages are never logged,
//! because they can contain prompts, files and secrets.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;

use crate::util::text::{excerpt, one_line};

/// The most bytes of a method's name that are logged. The agent can send a name of any length.
const METHOD_BYTES: usize = 80;

/// One of the two ends of a connection.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Party {
    Friday,
    Agent,
}

/// The debug log of one connection.
pub struct CallLog {
    /// The agent's process id, which distinguishes agents that run at the same time.
    pid: u32,
    /// The requests that have no response yet. They are kept because a response does not name its method.
    open_requests: Mutex<HashMap<RequestKey, OpenRequest>>,
}

/// Identifies a request. The key includes the sender, because Friday and the agent can both use the same request id.
#[derive(PartialEq, Eq, Hash)]
struct RequestKey {
    sender: Party,
    id: Value,
}

struct OpenRequest {
    method: String,
    sent_at: Instant,
}

/// The only parts of a JSON-RPC message that the log reads.
#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
    error: Option<ErrorCode>,
}

#[derive(Deserialize)]
struct ErrorCode {
    code: i64,
}

impl Party {
    fn other(self) -> Self {
        match self {
            Self::Friday => Self::Agent,
            Self::Agent => Self::Friday,
        }
    }

    fn direction(self) -> &'static str {
        match self {
            Self::Friday => "to",
            Self::Agent => "from",
        }
    }
}

impl CallLog {
    pub fn new(pid: u32) -> Self {
        Self {
            pid,
            open_requests: Mutex::default(),
        }
    }

    /// Logs one line of JSON that `sender` has sent. The line is only parsed if debug logs are on.
    pub fn record(&self, sender: Party, line: &str) {
        tracing::debug!(
            "ACP {} agent {}: {}",
            sender.direction(),
            self.pid,
            self.describe(sender, line)
        );
    }

    fn describe(&self, sender: Party, line: &str) -> String {
        let Ok(Envelope { id, method, error }) = serde_json::from_str(line) else {
            return "invalid message".to_owned();
        };
        let mut open_requests = self.open_requests.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(method) = method {
            let method = one_line(&excerpt(&method, METHOD_BYTES));
            let Some(id) = id else {
                return format!("notification {method}");
            };
            let description = format!("request {method}");
            let sent_at = Instant::now();
            open_requests.insert(RequestKey { sender, id }, OpenRequest { method, sent_at });
            return description;
        }
        let outcome = match error {
            Some(ErrorCode { code }) => format!("failed with error {code}"),
            None => "succeeded".to_owned(),
        };
        let key = RequestKey {
            sender: sender.other(),
            id: id.unwrap_or_default(),
        };
        match open_requests.remove(&key) {
            Some(OpenRequest { method, sent_at }) => {
                format!("{method} {outcome} after {} ms", sent_at.elapsed().as_millis())
            }
            None => format!("an unknown request {outcome}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_described_without_their_contents() {
        let log = CallLog::new(1);
        #[rustfmt::skip]
        let exchange = [
            (Party::Friday, r#"{"id":1,"method":"session/prompt","params":"secret"}"#, "request session/prompt"),
            (Party::Agent, r#"{"id":1,"method":"fs/read_text_file","params":"secret"}"#, "request fs/read_text_file"),
            (Party::Agent, r#"{"method":"session/update","params":"secret"}"#, "notification session/update"),
            (Party::Agent, r#"{"id":1,"error":{"code":-5,"message":"secret"}}"#, "session/prompt failed with error -5"),
            (Party::Friday, r#"{"id":1,"result":"secret"}"#, "fs/read_text_file succeeded"),
            (Party::Agent, r#"{"id":"secret","result":null}"#, "an unknown request succeeded"),
            (Party::Agent, r#"{"method":"two\nlines"}"#, "notification two…"),
            (Party::Agent, r#"{"secret"#, "invalid message"),
        ];
        for (sender, line, expected) in exchange {
            let description = log.describe(sender, line);
            assert_eq!(description.split(" after ").next(), Some(expected));
            assert!(!description.contains("secret"), "{description}");
        }
    }
}
