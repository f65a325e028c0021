//! Receives the agent's notifications, and reports them to the conversation as events.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use agent_client_protocol::v1::schema as acp;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::time::Instant;

use super::catalog::Profile;
use super::claude::{self, Sign, TimerCalls};
use super::claude_results::BackgroundCommands;
use super::file_access::FileAccess;
use super::hooks::WaitingHook;
use super::launch::Launch;
use super::output::CallOutputs;
use super::quota::{self, Quota, TurnError};
use super::settings::{Setter, Settings};
use super::tools::PathBase;
use super::translate;
use crate::model::{AgentEvent, Answer, Level, QuestionId, Role, Setting, StopReason};

/// The kinds of update that make up a transcript.
const HISTORY: [&str; 8] = [
    "agent_message_chunk",
    "agent_thought_chunk",
    "user_message_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
    "notice",
    "compaction_update",
];

/// The state that a session shares with the code that handles the agent's notifications and requests.
pub struct AgentInbox {
    state: Mutex<InboxState>,
    tool_used: Notify,
    pub files: FileAccess,
}

struct InboxState {
    events: mpsc::Sender<AgentEvent>,
    /// The time of the first tool call after Friday last checked the idle agent for background jobs.
    first_tool_at: Option<SystemTime>,
    profile: &'static Profile,
    /// True while transcript updates are dropped, for example while the agent replays history that Friday already has.
    is_muted: bool,
    path_base: Arc<PathBase>,
    /// For each open question, the function that sends the user's answer to the agent.
    waiting: HashMap<QuestionId, Box<dyn FnOnce(Answer) + Send>>,
    settings: Settings,
    /// The agent's warning about the model. Friday delays the warning until it has set the model, because the warning
    /// may no longer apply then.
    model_warning: Option<String>,
    outputs: CallOutputs,
    background_commands: BackgroundCommands,
    /// The failures of hooks that were shown in this turn. A hook can fail in the same way for every tool call.
    hook_failures: HashSet<String>,
    turn: Option<TurnSigns>,
    /// The number of parts of the running turn that have not ended. A part is a prompt, or a turn that the agent
    /// started.
    open_parts: usize,
    signs: Option<mpsc::UnboundedSender<(Sign, Gate)>>,
    timer_calls: TimerCalls,
    quota: Quota,
    /// The parameters that the agent was started with. They include the secret values that no message may quote.
    launch: Option<Launch>,
    last_activity: Instant,
}

/// A guard that pauses the agent, or the reading of its output, until the guard is dropped.
pub enum Gate {
    /// The agent waits for this hook.
    Hook(WaitingHook),
    /// The agent keeps running, but Friday reads no more of its output.
    Reader { _release: oneshot::Sender<()> },
}

/// The evidence in a turn's updates about whether the turn succeeded.
#[derive(Default)]
pub struct TurnSigns {
    pub has_output: bool,
    pub has_refusal: bool,
    pub is_marked_failed: bool,
    /// Answer text that is probably an error message. The text is not shown until Friday knows whether it is an error.
    pub error_text: String,
}

impl AgentInbox {
    pub fn new(events: mpsc::Sender<AgentEvent>, profile: &'static Profile) -> Arc<Self> {
        let state = InboxState {
            events,
            first_tool_at: None,
            profile,
            is_muted: false,
            path_base: Arc::default(),
            waiting: HashMap::new(),
            settings: Settings::default(),
            model_warning: None,
            outputs: CallOutputs::default(),
            background_commands: BackgroundCommands::default(),
            hook_failures: HashSet::new(),
            turn: None,
            open_parts: 0,
            signs: None,
            timer_calls: TimerCalls::default(),
            quota: Quota::default(),
            launch: None,
            last_activity: Instant::now(),
        };
        Arc::new(Self {
            state: state.into(),
            tool_used: Notify::new(),
            files: FileAccess::default(),
        })
    }

    fn state(&self) -> MutexGuard<'_, InboxState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn profile(&self) -> &'static Profile {
        self.state().profile
    }

    pub fn set_profile(&self, profile: &'static Profile) {
        self.state().profile = profile;
    }

    pub fn set_path_base(&self, base: PathBase) {
        self.state().path_base = base.into();
    }

    pub fn path_base(&self) -> Arc<PathBase> {
        self.state().path_base.clone()
    }

    pub fn set_muted(&self, is_muted: bool) {
        self.state().is_muted = is_muted;
    }

    /// Stores `launch`, so that [`Self::conceal`] can hide the values of the named agent's environment variables.
    pub fn conceal_for(&self, launch: &Launch) {
        self.state().launch = Some(launch.clone());
    }

    /// Hides secrets in an error or a warning. If `message` contains the value of one of a named agent's environment
    /// variables, the value is replaced with the variable's name.
    pub fn conceal(&self, message: String) -> String {
        match &self.state().launch {
            Some(launch) => launch.conceal(message),
            None => message,
        }
    }

    pub async fn report(&self, mut event: AgentEvent) {
        if let AgentEvent::Notice(_, text)
        | AgentEvent::TurnEnded(
            StopReason::Failed(text) | StopReason::Busy(text) | StopReason::AtLimit { words: text, .. },
        ) = &mut event
        {
            *text = self.conceal(std::mem::take(text));
        }
        self.record_activity();
        let events = self.state().events.clone();
        // Sending only fails if the conversation no longer listens to this agent.
        _ = events.send(event).await;
    }

    pub fn redirect(&self, events: mpsc::Sender<AgentEvent>) {
        self.state().events = events;
    }

    /// Waits until the agent announces or updates a tool call.
    pub async fn tool_used(&self) {
        self.tool_used.notified().await;
    }

    pub fn first_tool_at(&self) -> Option<SystemTime> {
        self.state().first_tool_at
    }

    pub fn take_first_tool_at(&self) -> Option<SystemTime> {
        self.state().first_tool_at.take()
    }

    /// Returns the command that the agent has started in the background with `log` as its output.
    pub fn command_writing_to(&self, log: &Path) -> Option<String> {
        self.state().background_commands.writing_to(log).map(str::to_owned)
    }

    pub fn record_activity(&self) {
        self.state().last_activity = Instant::now();
    }

    pub fn last_activity(&self) -> Instant {
        self.state().last_activity
    }

    pub fn await_answer(&self, id: QuestionId, respond: impl FnOnce(Answer) + Send + 'static) {
        self.state().waiting.insert(id, Box::new(respond));
    }

    pub fn record_refusal(&self, call: String) {
        let mut state = self.state();
        state.outputs.refuse(call);
        if let Some(turn) = &mut state.turn {
            turn.has_refusal = true;
        }
    }

    /// Sends the answer to an open question. The agent receives it before any message that is sent after this call.
    pub fn answer(&self, id: QuestionId, answer: Answer) {
        let respond = self.state().waiting.remove(&id);
        if let Some(respond) = respond {
            respond(answer);
        }
    }

    pub fn is_asking(&self) -> bool {
        !self.state().waiting.is_empty()
    }

    pub fn setting(&self, key: &str) -> Option<(Setting, Setter)> {
        self.state().settings.get(key)
    }

    pub fn settings(&self) -> Vec<Setting> {
        let state = self.state();
        state.settings.list(&state.profile.modes)
    }

    pub fn take_model_warning(&self) -> Option<String> {
        self.state().model_warning.take()
    }

    /// Changes the session's settings, and reports the result.
    ///
    /// Changes from Friday and changes from the agent are applied to the same copy of the settings, so that neither
    /// side can restore an old value by accident.
    pub async fn change_settings(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.state().settings);
        self.report(AgentEvent::Settings(self.settings())).await;
    }

    pub fn begin_turn(&self) {
        let mut state = self.state();
        state.open_parts += 1;
        state.turn.get_or_insert_default();
    }

    /// Returns a channel that receives every later [`Sign`], such as the start or the end of one of Claude's turns.
    pub fn listen_for_signs(&self) -> mpsc::UnboundedReceiver<(Sign, Gate)> {
        let (sender, signs) = mpsc::unbounded_channel();
        self.state().signs = Some(sender);
        signs
    }

    pub async fn report_answer(&self, text: String) {
        let event = AgentEvent::Text {
            role: Role::Answer,
            message: None,
            text,
        };
        self.report(event).await;
    }

    /// Returns true if a turn is running and is not about to end, so that a steer can still reach it.
    pub fn is_steerable(&self) -> bool {
        let state = self.state();
        let is_ending = |turn: &TurnSigns| turn.has_refusal && state.profile.refusal_ends_turn;
        state.turn.as_ref().is_some_and(|turn| !is_ending(turn))
    }

    /// Ends the part of a turn that [`Self::begin_turn`] began. If several parts run at once, only the call for the
    /// last part returns the [`TurnSigns`] that were collected for all parts.
    pub async fn end_turn(&self) -> TurnSigns {
        if self.state().end_part() > 0 {
            return TurnSigns {
                has_output: true,
                ..TurnSigns::default()
            };
        }
        self.state().hook_failures.clear();
        let patches = self.state().outputs.finish();
        for patch in patches {
            self.report(AgentEvent::Tool(patch)).await;
        }
        self.state().turn.take().unwrap_or_default()
    }

    /// Handles the line if it is a `session/update`, a report of usage or one of Claude's raw messages. Returns false
    /// for any other line.
    pub async fn take_update(&self, line: &str) -> bool {
        #[derive(Deserialize)]
        struct Notification {
            method: String,
            params: Params,
        }
        #[derive(Deserialize)]
        struct Params {
            #[serde(alias = "message", alias = "pools")]
            update: Value,
        }
        match serde_json::from_str::<Notification>(line) {
            Ok(it) if it.method == acp::CLIENT_METHOD_NAMES.session_update => self.update(it.params.update).await,
            Ok(it) if it.method == claude::RAW_MESSAGE => self.take_raw_message(&it.params.update).await,
            Ok(it) if it.method == quota::NOTIFICATION => self.take_quota(it.params.update).await,
            _ => return false,
        }
        true
    }

    async fn take_quota(&self, pools: Value) {
        let Ok(quota) = serde_json::from_value::<Quota>(pools) else {
            return tracing::debug!("skipped a report of usage in an unknown form");
        };
        let meters = quota.meters();
        self.state().quota = quota;
        if !meters.is_empty() {
            self.report(AgentEvent::Meters(meters)).await;
        }
    }

    pub fn stop_reason(&self, error: &TurnError) -> StopReason {
        self.state().quota.stop_reason(error)
    }

    pub fn forget_past_limits(&self) {
        self.state().quota.forget_past_limits();
    }

    async fn take_raw_message(&self, message: &Value) {
        let Some(failure) = claude::hook_failure(message) else {
            return self.pass_on_sign(message).await;
        };
        let is_new = self.state().hook_failures.insert(failure.clone());
        if is_new {
            self.report(AgentEvent::Notice(Level::Warning, failure)).await;
        }
    }

    /// Sends the [`Sign`] in one of Claude's raw messages to the listener, and waits until the listener has handled it.
    /// Waiting ensures that later updates are not reported first.
    async fn pass_on_sign(&self, message: &Value) {
        let (_release, released) = oneshot::channel();
        if let (Some(sign), Some(signs)) = (claude::read_raw_message(message), &self.state().signs) {
            // Sending only fails when the session is ending.
            _ = signs.send((sign, Gate::Reader { _release }));
        } else {
            return;
        }
        _ = released.await;
    }

    async fn update(&self, mut update: Value) {
        if !self.state().admits(&update) {
            return;
        }
        self.state().background_commands.observe(&update);
        let timer_update = self.state().timer_calls.observe(&update);
        if let Some(timer_update) = timer_update {
            self.report(AgentEvent::Timers(timer_update)).await;
        }
        if update["sessionUpdate"] == "cursor_update"
            && let Some(cursor) = update["cursorId"].as_str()
        {
            return self.report(AgentEvent::Cursor(cursor.to_owned())).await;
        }
        let meta = update.get_mut("_meta").map(Value::take).unwrap_or_default();
        let event = match serde_json::from_value(update) {
            Ok(acp::SessionUpdate::CurrentModeUpdate(update)) => {
                return self.set_mode(&update.current_mode_id.to_string()).await;
            }
            Ok(acp::SessionUpdate::ConfigOptionUpdate(update)) => {
                return self
                    .change_settings(|settings| settings.replace_options(&update.config_options))
                    .await;
            }
            Ok(update) => translate::update(update, self.path_base()).await,
            Err(_) => return tracing::debug!("skipped an update of an unknown kind"),
        };
        let Some(mut event) = event else { return };
        match &mut event {
            AgentEvent::Text { text, .. } | AgentEvent::Notice(_, text) if text.contains(claude::BLOCKING_REASON) => {
                return;
            }
            AgentEvent::Text {
                role: Role::Answer,
                text,
                ..
            } => {
                if let Some(mode) = self.profile().mode_prefix.and_then(|prefix| text.strip_prefix(prefix)) {
                    return self.set_mode(mode.trim()).await;
                }
                self.state().withhold_error(text);
            }
            AgentEvent::Notice(_, text)
                if self
                    .profile()
                    .model_warning
                    .is_some_and(|start| text.starts_with(start)) =>
            {
                self.state().model_warning = Some(text.clone());
                return;
            }
            AgentEvent::Spend(spend) => spend.is_limit_known = !self.profile().compacts_early,
            AgentEvent::Tool(patch) => {
                self.state().first_tool_at.get_or_insert_with(SystemTime::now);
                self.tool_used.notify_one();
                let parent = self
                    .profile()
                    .parent_marker
                    .and_then(|place| meta.pointer(place)?.as_str());
                patch.parent = parent.map(str::to_owned);
                self.state().outputs.add(&meta, patch);
            }
            _ => {}
        }
        self.report(event).await;
    }

    async fn set_mode(&self, mode: &str) {
        self.change_settings(|settings| settings.set_current(Setting::MODE, mode))
            .await;
    }
}

impl InboxState {
    /// Ends one part of the running turn, and returns how many parts are still running.
    fn end_part(&mut self) -> usize {
        self.open_parts = self.open_parts.saturating_sub(1);
        self.open_parts
    }

    /// Records what an update shows about the running turn. Returns false if the update should be dropped.
    fn admits(&mut self, update: &Value) -> bool {
        let is_history = update["sessionUpdate"]
            .as_str()
            .is_some_and(|kind| HISTORY.contains(&kind));
        if let Some(turn) = &mut self.turn {
            turn.has_output |= is_history;
            if let Some((place, value)) = self.profile.failure_marker {
                turn.is_marked_failed |= update.pointer(place).is_some_and(|found| found == value);
            }
        }
        !(is_history && self.is_muted)
    }

    /// Moves `text` into the turn's error text if it looks like an error message.
    ///
    /// If ordinary answer text follows, the earlier text was not an error after all, and it is put back in front of
    /// `text`.
    fn withhold_error(&mut self, text: &mut String) {
        let Some(turn) = &mut self.turn else { return };
        if turn.is_marked_failed
            || self
                .profile
                .error_prefixes
                .iter()
                .any(|prefix| text.starts_with(prefix))
        {
            turn.error_text.push_str(&std::mem::take(text));
        } else {
            text.insert_str(0, &std::mem::take(&mut turn.error_text));
        }
    }
}
