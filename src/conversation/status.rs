//! Methods that read a conversation's state, and methods that change the state without starting or ending a turn.

use std::sync::Arc;

use super::Conversation;
use super::agent_state::{AgentState, SessionConfig, Turn};
use super::changes::{Changes, Effect};
use crate::model::{
    AgentCommand, AgentNote, ConversationId, ConversationState, Details, EntryKind, Level, Origin, Prompt, PromptId,
    PromptSource, Question, Record, Seq, Timer, TimerState, ToolWrites, TrustQuestion, TurnPhase,
};
use crate::util::text::{excerpt, pluralize};

impl Conversation {
    pub fn id(&self) -> ConversationId {
        self.id
    }

    pub fn state(&self) -> ConversationState {
        match self.agent.shown() {
            _ if self.questions().next().is_some() => ConversationState::Waiting,
            ConversationState::Starting if self.queue.has_prompt_due() => ConversationState::Starting,
            _ if self.is_looping() => ConversationState::Working,
            shown => shown,
        }
    }

    /// Returns true if the agent is running or starting.
    pub fn is_up(&self) -> bool {
        !matches!(self.agent, AgentState::Down | AgentState::Failed)
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.agent, AgentState::Idle { .. } | AgentState::Working { .. })
    }

    /// Returns what started the running turn, or `None` between turns.
    pub fn turn(&self) -> Option<PromptSource> {
        self.agent.turn().map(|turn| turn.source)
    }

    /// Returns true if a turn, a command, a loop or a background job is running, a timer is set, or a prompt waits for
    /// the agent.
    pub fn has_work(&self) -> bool {
        match &self.agent {
            _ if self.is_running_shell() || self.is_looping() => true,
            AgentState::Working { .. } => true,
            AgentState::Starting => self.record.priming.is_some() || self.has_turn_due() || self.active_timers() > 0,
            AgentState::Idle { .. } => self.has_turn_due() || self.has_background_work(),
            AgentState::Down | AgentState::Failed => false,
        }
    }

    /// Returns true if a turn other than priming will start as soon as the agent is free.
    pub(super) fn has_turn_due(&self) -> bool {
        match self.pause() {
            Some(pause) => !pause.stage.is_at_limit(),
            None => self.queue.has_prompt_due() || self.has_round_due(),
        }
    }

    /// Returns true during any turn except priming. The priming turn only reads files, so other operations do not have
    /// to wait for it.
    pub fn is_in_writing_turn(&self) -> bool {
        self.turn().and_then(PromptSource::id).is_some()
    }

    /// Returns true if this prompt started the running turn, has been steered into it, or is continued by it.
    pub fn is_running_prompt(&self, prompt: PromptId) -> bool {
        let turn = self.agent.turn();
        let is_continued = |turn: &Turn| {
            turn.source.is_continuation() && self.continued.as_ref().is_some_and(|pause| pause.interrupts(prompt))
        };
        turn.is_some_and(|turn| {
            turn.source == PromptSource::User(prompt) || turn.steer_ids.contains(&prompt) || is_continued(turn)
        })
    }

    pub fn has_work_besides_priming(&self) -> bool {
        self.is_in_writing_turn()
            || self.is_running_shell()
            || self.is_looping()
            || self.queue.has_prompt_due()
            || self.pause().is_some()
            || self.has_background_work()
    }

    /// Returns true if the conversation has unsent comments, a loop or a timer, even a paused one. Closing its tab would
    /// hide or end them.
    pub fn needs_its_tab(&self) -> bool {
        !self.record.comments.is_empty() || self.check_loop().is_some() || self.timers().next().is_some()
    }

    /// Returns the number of this turn's tool calls that can write files and that have run or been approved.
    pub fn writing_calls(&self) -> usize {
        self.transcript.writing_calls()
    }

    /// Returns the writes that the currently running tool calls may have made.
    pub fn unfinished_writes(&self) -> ToolWrites {
        self.transcript.unfinished_writes()
    }

    pub fn jobs(&self) -> usize {
        self.record.jobs.len()
    }

    /// Returns the timers that are active or paused.
    pub fn timers(&self) -> impl Iterator<Item = &Timer> {
        self.record
            .timers
            .iter()
            .filter(|timer| timer.state != TimerState::Ended)
    }

    pub fn active_timers(&self) -> usize {
        self.timers().filter(|timer| timer.state == TimerState::Active).count()
    }

    /// Returns true if stopping the idle agent would end a job or a timer.
    pub fn has_background_work(&self) -> bool {
        self.jobs() > 0 || self.active_timers() > 0
    }

    /// Returns true if the agent can be stopped now without losing anything.
    pub fn can_sleep(&self) -> bool {
        let is_needed = self.has_work() || self.questions.first().is_some() || self.queue.is_blocked();
        self.is_ready() && !is_needed && (self.facts.can_resume || self.record.session.is_none())
    }

    /// Returns the command of the running agent. If no agent is running, returns the command of the agent that owns
    /// this conversation's session.
    pub fn agent(&self) -> Option<&AgentCommand> {
        if self.is_up() {
            return Some(&self.config.agent);
        }
        let inherited = self.record.copied_from.as_ref().map(|copied_from| &copied_from.agent);
        self.record.session.as_ref().map(|session| &session.agent).or(inherited)
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn last(&self) -> Seq {
        self.transcript.last()
    }

    pub fn activity(&self) -> String {
        match (self.questions().next(), &self.agent) {
            (Some(question), _) => excerpt(&question.title, 120),
            (None, _) if let Some(title) = self.running_critique() => title.to_owned(),
            (None, _) if let Some(progress) = self.loop_progress().filter(|_| self.is_looping()) => match self.turn() {
                Some(_) if progress.rounds == 0 => self.transcript.activity().to_owned(),
                Some(_) => format!("{} · {}", progress.describe(), self.transcript.activity()),
                None => progress.describe(),
            },
            // The command's text is left out, because this line can be sent to Telegram.
            (None, _) if self.is_running_shell() && self.turn().is_none() => "Running a command".to_owned(),
            (None, _) if let Some(pause) = self.pause() => pause.stage.describe(),
            (None, AgentState::Starting) => "Starting".to_owned(),
            (None, AgentState::Idle { .. }) if self.jobs() > 0 => pluralize(self.jobs(), "background job"),
            (None, AgentState::Idle { .. }) if self.active_timers() > 0 => pluralize(self.active_timers(), "timer"),
            (None, _) => self.transcript.activity().to_owned(),
        }
    }

    pub fn queue(&self) -> &[Prompt] {
        self.queue.prompts()
    }

    pub fn questions(&self) -> impl Iterator<Item = &Arc<Question>> {
        let at_limit = self.limit_question.iter().map(|limit| &limit.question);
        self.questions.iter().chain(at_limit)
    }

    fn awaits_subagents(&self) -> bool {
        let turn = self.agent.turn();
        turn.is_some_and(|turn| turn.phase == TurnPhase::AwaitingSubagents && turn.stopping.is_none())
            && self.questions.first().is_none()
    }

    fn shown_status_text(&self) -> Option<String> {
        if self.awaits_subagents() {
            return Some("A subagent is working in the background. You can already send your next prompt.".to_owned());
        }
        if let Some(title) = self.running_critique() {
            return Some(format!("{title}: the reviewer is reading the changes."));
        }
        self.status_text.clone()
    }

    pub fn details(&self) -> Details {
        Details {
            status_text: self
                .shown_status_text()
                .or_else(|| Some(self.pause()?.stage.describe())),
            has_failed: self.state() == ConversationState::Failed,
            awaits_subagents: self.awaits_subagents(),
            turn_since: self.agent.turn().map(|turn| turn.since),
            shell_since: self.shell_since,
            outputs: self.outputs(),
            comments: self.record.comments.iter().map(|comment| comment.summary()).collect(),
            queue: self.queue.excerpts(),
            questions: self.questions().map(|question| question.id).collect(),
            plan: self.record.plan.clone(),
            settings: self.facts.settings.clone(),
            commands: self.facts.commands.clone(),
        }
    }

    pub fn take_changes(&mut self) -> Changes {
        self.store_queue_in_pause();
        Changes {
            transcript: self.transcript.take_changes(),
            queue: self.queue.take_moves(),
            effects: std::mem::take(&mut self.effects),
        }
    }

    /// Changes stored fields that have no effect on turns, such as the title.
    pub fn change_record(&mut self, change: impl FnOnce(&mut Record)) {
        change(&mut self.record);
    }

    /// Starts the agent, unless it is already running.
    pub fn start(&mut self, config: SessionConfig) {
        if !self.is_up() {
            self.config = config;
            self.agent = AgentState::Starting;
            self.status_text = None;
            self.effects.push(Effect::StartAgent);
        }
    }

    /// Adds `text` to the next prompt that the agent gets.
    pub fn tell_agent_later(&mut self, text: String) {
        self.record.notes.push(AgentNote { text, is_output: false });
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        self.transcript.add(EntryKind::Notice(level), text.to_owned());
    }

    pub fn report_from_background(&mut self, level: Level, text: &str) {
        self.transcript.add(EntryKind::Background(level), text.to_owned());
    }

    pub fn report_undo(&mut self, text: &str) {
        self.transcript.add(EntryKind::Undo, text.to_owned());
    }

    pub fn is_running_shell(&self) -> bool {
        self.shell_since.is_some()
    }

    pub(super) fn outputs(&self) -> usize {
        self.record.notes.iter().filter(|note| note.is_output).count()
    }

    /// Asks the user to trust the folder, because it has files that make the agent run code.
    pub fn ask_trust(&mut self, trust: TrustQuestion) {
        self.questions.ask_trust(trust);
    }

    /// Returns true if a question is open in a turn that a script started. In a task, a turn counts only if a script
    /// waits for it, so the task's own questions wait for the user.
    pub fn is_asking_a_script(&self) -> bool {
        let origin = self.agent.turn().map_or(self.config.starter, |turn| turn.origin);
        let is_tasks_own = self.record.task.is_some() && !self.is_turn_awaited();
        origin == Origin::Script && !is_tasks_own && self.questions.first().is_some()
    }

    /// Returns the prompt of the turn that starts at the entry `start`. Returns `None` if the prompt has been sent or
    /// the turn has ended.
    pub fn unsent_prompt(&self, start: Seq) -> Option<&str> {
        if self.record.turn_start != Some(start) {
            return None;
        }
        let turn = self.agent.turn()?;
        (!turn.is_sent).then_some(&turn.prompt)
    }
}
