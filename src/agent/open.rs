//! Opens a session, either by creating a new one or by resuming or forking one that the agent has stored.

use agent_client_protocol::v1::schema as acp;
use agent_client_protocol::{JsonRpcMessage, UntypedMessage};
use serde_json::{Value, json};

use super::Launch;
use super::connection::Connection;
use super::failure::{Failure, INTERNAL, NOT_FOUND};
use super::inbox::AgentInbox;
use super::settings::Settings;
use crate::model::ForkPoint;
use crate::util::shell::variable;

/// Whether the history of a restored session is reported to the conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    Replay,
    Skip,
}

pub struct Opener<'a> {
    pub connection: &'a Connection,
    pub inbox: &'a AgentInbox,
    pub launch: Launch,
    pub capabilities: acp::AgentCapabilities,
    /// The `_meta` value to send with every request that opens a session.
    pub meta: Option<Value>,
}

impl Opener<'_> {
    pub async fn create(&self) -> Result<acp::SessionId, Failure> {
        let response = self.open(acp::NewSessionRequest::new(&self.launch.project)).await?;
        match response["sessionId"].as_str() {
            Some(id) => Ok(acp::SessionId::new(id)),
            None => Err(Failure::Other(
                "The agent opened a session without an id. Check that the agent supports ACP.".into(),
            )),
        }
    }

    /// Forks a session at the given point. Returns `None` if the agent cannot fork, or no longer has that session.
    pub async fn fork(&self, ForkPoint { session, cursor }: &ForkPoint) -> Result<Option<acp::SessionId>, Failure> {
        if self.capabilities.session_capabilities.fork.is_none() {
            return Ok(None);
        }
        let mut params = json!({"sessionId": session, "cwd": self.launch.project, "mcpServers": []});
        if let Some(cursor) = cursor {
            params["cursorId"] = cursor.as_str().into();
        }
        self.inbox.set_muted(true);
        let forked = self.open(UntypedMessage::new("session/fork", params)?).await;
        self.inbox.set_muted(false);
        match forked {
            Ok(response) => Ok(response["sessionId"].as_str().map(acp::SessionId::new)),
            Err(Failure::Refused { .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Reopens a stored session. Returns false if the agent no longer has it, or cannot restore sessions.
    ///
    /// Any other problem may be temporary, so it is returned as an error.
    pub async fn restore(&self, id: &acp::SessionId, history: History) -> Result<bool, Failure> {
        let mut outcome = self.resume_or_load(id, history).await;
        if matches!(outcome, Err(Failure::LoggedOut(_))) && self.log_in_with_key().await? {
            outcome = self.resume_or_load(id, history).await;
        }
        match outcome {
            Err(Failure::Refused { words, .. }) => Err(Failure::Other(format!(
                "The agent cannot resume this conversation now: {words}\n\
                 Send another prompt to try again, or run /clear to start a new conversation."
            ))),
            outcome => outcome,
        }
    }

    async fn resume_or_load(&self, id: &acp::SessionId, history: History) -> Result<bool, Failure> {
        let can_load = self.capabilities.load_session;
        let project = &self.launch.project;
        if self.capabilities.session_capabilities.resume.is_some() && !(history == History::Replay && can_load) {
            let resumed = self.open(acp::ResumeSessionRequest::new(id.clone(), project)).await;
            if was_found(resumed)? {
                return Ok(true);
            }
        }
        if !can_load {
            return Ok(false);
        }
        self.inbox.set_muted(history == History::Skip);
        let loaded = self.open(acp::LoadSessionRequest::new(id.clone(), project)).await;
        self.inbox.set_muted(false);
        was_found(loaded)
    }

    pub fn can_restore(&self) -> bool {
        self.capabilities.load_session || self.capabilities.session_capabilities.resume.is_some()
    }

    /// Tells the agent to use the API key in its environment. Returns false if there is no such key.
    async fn log_in_with_key(&self) -> Result<bool, Failure> {
        let Some(key) = &self.inbox.profile().key_login else {
            return Ok(false);
        };
        if variable(&self.launch.env, key.variable).is_none() {
            return Ok(false);
        }
        // Logging in with the API key would remove any other login, so first check that the agent already uses the key.
        // The check is to create a session. If that fails, this function returns the error without logging in.
        self.create().await?;
        self.connection
            .send_request(acp::AuthenticateRequest::new(key.method))
            .block_task()
            .await?;
        Ok(true)
    }

    /// Sends a request that opens a session, and stores the settings that the response offers.
    ///
    /// The response is read as raw JSON, because the ACP crate's types omit the older `models` field.
    async fn open(&self, request: impl JsonRpcMessage) -> Result<Value, Failure> {
        let mut request: UntypedMessage = request.to_untyped_message()?;
        if let Some(meta) = &self.meta {
            request.params["_meta"] = meta.clone();
        }
        let response = self.connection.send_request(request).block_task().await?;
        self.inbox
            .change_settings(|settings| *settings = Settings::offered_in(&response))
            .await;
        Ok(response)
    }
}

fn was_found(outcome: Result<Value, Failure>) -> Result<bool, Failure> {
    match outcome {
        Ok(_) => Ok(true),
        Err(Failure::Refused {
            code: NOT_FOUND | INTERNAL,
            ..
        }) => Ok(false),
        Err(failure) => Err(failure),
    }
}
