//! An open session, and the requests that Friday can send to it.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema as acp;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::attachments::Attacher;
use super::choices::Chooser;
use super::claude::{self, Sign};
use super::connection::Connection;
use super::failure::{Failure, NOT_FOUND};
use super::hooks::HookListener;
use super::inbox::{AgentInbox, Gate, TurnSigns};
use super::open::{History, Opener};
use super::quota::TurnError;
use super::tools::PathBase;
use super::{Launch, failure, read_only, translate};
use crate::model::{AgentEvent, Level, Message, OpenedSession, PastSession, SteerOutcome, StopReason};

const STEER_LIMIT: Duration = Duration::from_secs(30);

pub struct Session<'a> {
    connection: &'a Connection,
    inbox: &'a AgentInbox,
    opener: Opener<'a>,
    id: acp::SessionId,
    attacher: Attacher,
    hooks: Option<HookListener>,
    is_cancelled: Cell<bool>,
    has_finished_a_turn: Cell<bool>,
}

impl<'a> Session<'a> {
    pub async fn open(
        connection: &'a Connection,
        inbox: &'a AgentInbox,
        launch: &Launch,
        agent: acp::InitializeResponse,
    ) -> Result<Self, Failure> {
        let steering = agent.meta.as_ref().and_then(|meta| meta.get("steering"));
        let can_steer = steering.is_some_and(|steering| steering["supported"] == true);
        let capabilities = agent.agent_capabilities;
        inbox.conceal_for(launch);
        inbox.set_path_base(PathBase {
            project: launch.project.clone(),
            home: launch.home.clone(),
        });
        let can_delete = capabilities.session_capabilities.delete.is_some();
        let attacher = Attacher {
            project: launch.project.clone(),
            home: launch.home.clone(),
            uploads: launch.uploads.clone(),
            accepts: capabilities.prompt_capabilities.clone(),
            profile: inbox.profile(),
        };
        let is_claude = claude::is_claude(&capabilities);
        let mut hooks = None;
        if is_claude && !launch.is_read_only() {
            let listener = HookListener::new();
            hooks = listener
                .inspect_err(|error| tracing::warn!("Cannot listen for the agent's hooks: {error:#}"))
                .ok();
        }
        let meta = if launch.is_read_only() {
            read_only::session_meta(inbox.profile(), launch)?
        } else {
            is_claude.then(|| claude::session_meta(hooks.as_ref().map(HookListener::command)))
        };
        let opener = Opener {
            meta,
            connection,
            inbox,
            launch: launch.clone(),
            capabilities,
        };
        let history = if launch.wants_history {
            History::Replay
        } else {
            History::Skip
        };
        let (id, resumed) = match launch.resume.as_deref().map(acp::SessionId::new) {
            Some(id) if opener.restore(&id, history).await? => (id, true),
            _ if let Some(point) = &launch.fork
                && let Some(id) = opener.fork(point).await? =>
            {
                (id, true)
            }
            _ => (opener.create().await?, false),
        };
        let session = Self {
            connection,
            inbox,
            opener,
            id,
            attacher,
            hooks,
            is_cancelled: false.into(),
            has_finished_a_turn: false.into(),
        };
        session.chooser().start(launch).await?;
        if launch.is_read_only() {
            read_only::prevent_title(connection, inbox.profile(), &session.id).await;
        }
        inbox
            .report(AgentEvent::Ready(OpenedSession {
                id: session.id.to_string(),
                resumed,
                can_delete,
                can_steer,
                takes_words_with_answer: session.queues_prompts(),
                forgets_cancelled_prompt: inbox.profile().forgets_cancelled_prompt,
                keeps_permissions: is_claude,
                can_resume: session.opener.can_restore(),
            }))
            .await;
        Ok(session)
    }

    fn chooser(&self) -> Chooser<'_> {
        Chooser {
            connection: self.connection,
            inbox: self.inbox,
            session: &self.id,
        }
    }

    pub async fn change(&self, key: &str, value: &str) -> Result<(), String> {
        self.chooser()
            .change(key, value)
            .await
            .map_err(|reason| self.inbox.conceal(reason))
    }

    /// Closes the session if the agent supports that, so that the agent can free its resources.
    pub async fn close(self) -> Result<(), Failure> {
        if self.opener.capabilities.session_capabilities.close.is_some() {
            self.connection
                .send_request(acp::CloseSessionRequest::new(self.id))
                .block_task()
                .await?;
        }
        Ok(())
    }

    /// Deletes the session from the agent's history, if the agent supports that.
    pub async fn delete(&self) {
        if self.opener.capabilities.session_capabilities.delete.is_some() {
            let request = acp::DeleteSessionRequest::new(self.id.clone());
            if self.connection.send_request(request).block_task().await.is_err() {
                tracing::debug!("The agent did not delete a session.");
            }
        }
    }

    pub fn queues_prompts(&self) -> bool {
        claude::queues_prompts(&self.opener.capabilities)
    }

    /// Waits until the agent runs one of Friday's hooks. The hook does not end until the returned [`Gate`] is dropped.
    pub async fn next_hook(&self) -> (Sign, Gate) {
        while let Some(hooks) = &self.hooks {
            match hooks.next().await {
                Ok((input, hook)) => {
                    if let Some(sign) = claude::read_hook_input(&input) {
                        return (sign, Gate::Hook(hook));
                    }
                }
                Err(error) => {
                    tracing::warn!("Cannot accept a hook of the agent: {error:#}");
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
        std::future::pending().await
    }

    /// Starts a new turn by clearing the flag that a cancel has set.
    pub fn begin_turn(&self) {
        self.is_cancelled.set(false);
    }

    pub fn cancel(&self) -> Result<(), Failure> {
        self.is_cancelled.set(true);
        Ok(self
            .connection
            .send_notification(acp::CancelNotification::new(self.id.clone()))?)
    }

    /// Sends a prompt, and waits until the agent has finished it. An error from the model is returned as `Ok` with a
    /// failed stop reason. `Err` means that the agent is unusable.
    pub async fn prompt(&self, message: Message) -> Result<StopReason, Failure> {
        let blocks = self.blocks(message).await;
        let first = self.send(&blocks).await;
        // If the agent has lost the session, the prompt has not run and can be sent again. Claude loses a session when
        // its child process dies.
        let is_lost = matches!(&first, (Err(Failure::Refused { code: NOT_FOUND, .. }), signs) if !signs.has_output);
        let (outcome, signs) = if is_lost && self.repair().await? {
            self.send(&blocks).await
        } else {
            first
        };
        let launch = &self.opener.launch;
        let error_text = failure::plain(&signs.error_text);
        match outcome {
            Ok(StopReason::Done) if signs.is_marked_failed => {
                Ok(self.inbox.stop_reason(&TurnError::of_words(&error_text)))
            }
            Ok(stop) => {
                self.inbox.report_answer(signs.error_text).await;
                self.has_finished_a_turn.set(true);
                self.inbox.forget_past_limits();
                Ok(stop)
            }
            Err(Failure::LoggedOut(words)) => {
                let failure = Failure::LoggedOut(if error_text.is_empty() { words } else { error_text });
                // Returning `Err` ends the agent, so the next prompt starts a new process that can read a new API key.
                // Do that only if the agent has never finished a turn. Otherwise the agent may have background jobs,
                // which would end with it.
                if self.has_finished_a_turn.get() {
                    Ok(StopReason::Failed(failure.message_for(&launch.agent)))
                } else {
                    Err(failure)
                }
            }
            Err(Failure::Refused { code, words, data }) if code != NOT_FOUND => {
                Ok(self.inbox.stop_reason(&TurnError {
                    code: Some(code),
                    data: data.as_deref(),
                    words: &words,
                }))
            }
            Err(failure) => Err(failure),
        }
    }

    pub async fn steer(&self, message: Message) -> SteerOutcome {
        let blocks = self.blocks(message).await;
        if !self.inbox.is_steerable() {
            return SteerOutcome::Missed;
        }
        // Without this option, a steer that arrives just after the turn has ended would start a new turn that Friday
        // does not know about.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let params = json!({"sessionId": self.id, "prompt": blocks, "_meta": meta});
        let Ok(request) = UntypedMessage::new("_session/steering", params) else {
            return SteerOutcome::Refused;
        };
        let response = timeout(STEER_LIMIT, self.connection.send_request(request).block_task()).await;
        match response.map(|response| response.map_err(Failure::from)) {
            Ok(Ok(response)) => match response["outcome"].as_str() {
                Some("injected" | "startedNewTurn") => SteerOutcome::Taken,
                Some("promptRequired") => SteerOutcome::Missed,
                Some("failed") => SteerOutcome::Refused,
                _ => SteerOutcome::Unknown,
            },
            Ok(Err(Failure::Gone)) | Err(_) => SteerOutcome::Unknown,
            Ok(Err(_)) => SteerOutcome::Refused,
        }
    }

    async fn blocks(&self, message: Message) -> Vec<acp::ContentBlock> {
        let (blocks, notices) = self.attacher.blocks(message).await;
        if !notices.is_empty() {
            self.inbox
                .report(AgentEvent::Notice(Level::Info, notices.join("\n")))
                .await;
        }
        blocks
    }

    async fn send(&self, blocks: &[acp::ContentBlock]) -> (Result<StopReason, Failure>, TurnSigns) {
        if self.is_cancelled.get() {
            return (Ok(StopReason::Cancelled), TurnSigns::default());
        }
        self.inbox.begin_turn();
        let request = acp::PromptRequest::new(self.id.clone(), blocks.to_vec());
        let response = self.connection.send_request(request).block_task().await;
        let outcome = response
            .map(|response| translate::stop(response.stop_reason))
            .map_err(Failure::from);
        (outcome, self.inbox.end_turn().await)
    }

    /// Reopens a session that the agent has lost, and restores its settings. Returns false if it cannot be reopened.
    async fn repair(&self) -> Result<bool, Failure> {
        let settings = self.inbox.settings();
        let is_restored = self.opener.restore(&self.id, History::Skip).await?;
        if is_restored {
            self.chooser().restore(settings).await?;
        }
        Ok(is_restored)
    }

    /// Lists the agent's other sessions in this project. The list is empty if the agent cannot list sessions.
    pub async fn past_sessions(&self) -> Vec<PastSession> {
        let project = &self.attacher.project;
        let mut sessions = Vec::new();
        let mut cursor = None;
        let mut cursors_seen = HashSet::new();
        while self.opener.capabilities.session_capabilities.list.is_some() {
            let request = acp::ListSessionsRequest::new().cwd(project.clone()).cursor(cursor);
            let Ok(page) = self.connection.send_request(request).block_task().await else {
                break;
            };
            // Skip the sessions of other folders, because a session must never be resumed in a different folder.
            let here = page
                .sessions
                .into_iter()
                .filter(|it| it.cwd == *project && it.session_id != self.id);
            sessions.extend(here.map(translate::past_session));
            match page.next_cursor {
                Some(next) if cursors_seen.insert(next.clone()) => cursor = Some(next),
                _ => break,
            }
        }
        sessions
    }
}
