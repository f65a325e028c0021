//! Opening a session: a new one, or one that the agent has kept.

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

pub struct Opener<'a> {
    pub connection: &'a Connection,
    pub inbox: &'a AgentInbox,
    pub launch: Launch,
    pub capabilities: acp::AgentCapabilities,
    /// Goes with every request that opens a session.
    pub meta: Option<Value>,
}

impl Opener<'_> {
    pub async fn create(&self) -> Result<acp::SessionId, Failure> {
        let response = self.open(acp::NewSessionRequest::new(&self.launch.project)).await?;
        match response["sessionId"].as_str() {
            Some(id) => Ok(acp::SessionId::new(id)),
            None => Err(Failure::Other(
                "The agent opened a session without an id. Check that it speaks ACP.".into(),
            )),
        }
    }

    /// `None` where the agent cannot, or no longer has that session.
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

    /// False means that the agent has forgotten the session. Any other trouble may pass, so it is an error.
    pub async fn restore(&self, id: &acp::SessionId, wants_history: bool) -> Result<bool, Failure> {
        let mut outcome = self.resume_or_load(id, wants_history).await;
        if matches!(outcome, Err(Failure::LoggedOut(_))) && self.log_in_with_key().await? {
            outcome = self.resume_or_load(id, wants_history).await;
        }
        match outcome {
            Err(Failure::Refused { words, .. }) => Err(Failure::Other(format!(
                "The agent cannot resume this conversation now: {words}\n\
                 The next prompt tries again; /clear starts a fresh one."
            ))),
            outcome => outcome,
        }
    }

    async fn resume_or_load(&self, id: &acp::SessionId, wants_history: bool) -> Result<bool, Failure> {
        let (can_load, project) = (self.capabilities.load_session, &self.launch.project);
        if self.capabilities.session_capabilities.resume.is_some() && !(wants_history && can_load) {
            let resumed = self.open(acp::ResumeSessionRequest::new(id.clone(), project)).await;
            if was_found(resumed)? {
                return Ok(true);
            }
        }
        if !can_load {
            return Ok(false);
        }
        self.inbox.set_muted(!wants_history);
        let loaded = self.open(acp::LoadSessionRequest::new(id.clone(), project)).await;
        self.inbox.set_muted(false);
        was_found(loaded)
    }

    pub fn can_restore(&self) -> bool {
        self.capabilities.load_session || self.capabilities.session_capabilities.resume.is_some()
    }

    /// Returns whether the agent now uses the key in its environment.
    async fn log_in_with_key(&self) -> Result<bool, Failure> {
        let Some(key) = &self.inbox.profile().key_login else {
            return Ok(false);
        };
        if variable(&self.launch.env, key.variable).is_none() {
            return Ok(false);
        }
        // Choosing the key drops any other login. A new session opens only where the key is in use already.
        self.create().await?;
        self.connection
            .send_request(acp::AuthenticateRequest::new(key.method))
            .block_task()
            .await?;
        Ok(true)
    }

    /// The response is read untyped, since the types leave out the older `models` field.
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
