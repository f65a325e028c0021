//! Runs a reviewer: an agent in a process of its own, which answers one prompt and cannot change files.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::launch::Launch;
use super::read_only::{Restricted, restrict};
use super::run::{Assignment, run};
use crate::model::{
    AgentEvent, AgentRequest, Answer, Message, OptionKind, Role, Setting, StopReason, ToolCall, ToolPatch,
};
use crate::util::process::off_thread;
use crate::util::text::excerpt;

const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
const ANSWER_LIMIT: usize = 128 << 10;
/// The most tool calls that are reported. Later calls still run.
const REPORTED_CALLS: usize = 500;
/// How often a reviewer is asked to go on after a refusal has ended its turn.
const MAX_REMINDERS: usize = 3;
const DELETE_LIMIT: Duration = Duration::from_secs(1);
const REMINDER: &str = "That was refused, because a reviewer can only read. Do not try it again. Finish the review with what you can read.";

/// What a reviewer reports while it works.
#[derive(Debug, PartialEq)]
pub enum ReviewerEvent {
    /// The reviewer has opened the session with this id.
    Opened(String),
    /// The next piece of the reviewer's answer.
    Text(String),
    /// The headline of a tool call.
    Call(String),
    /// A message that belongs in the result.
    Notice(&'static str),
}

#[derive(Debug, PartialEq)]
pub enum ReviewerEnd {
    Finished,
    Stopped,
    Failed(String),
}

/// Asks a reviewer for its opinion, and returns once the reviewer's process has ended.
pub async fn review(
    launch: Launch,
    prompt: String,
    reports: mpsc::Sender<ReviewerEvent>,
    stop: &CancellationToken,
) -> ReviewerEnd {
    let Restricted { launch, notice } = match off_thread(move || restrict(launch)).await.flatten() {
        Ok(restricted) => restricted,
        Err(error) => return ReviewerEnd::Failed(format!("{error:#}")),
    };
    if let Some(notice) = notice {
        _ = reports.send(ReviewerEvent::Notice(notice)).await;
    }
    let (requests, receiver) = mpsc::unbounded_channel();
    let (sender, mut events) = mpsc::channel(64);
    let end_agent = CancellationToken::new();
    let assignment = Assignment {
        launch,
        requests: receiver,
        events: sender,
        stop: end_agent.clone(),
    };
    let supervise = async {
        let mut supervisor = Supervisor::new(prompt, requests, reports);
        let followed = stop.run_until_cancelled(supervisor.follow(&mut events, TIME_LIMIT));
        let end = followed.await.unwrap_or(ReviewerEnd::Stopped);
        drop(events);
        supervisor.delete_session().await;
        end_agent.cancel();
        end
    };
    tokio::join!(run(assignment), supervise).1
}

/// Takes the place of the user in a reviewer's session. It sends the prompt, and refuses all that the reviewer asks for.
struct Supervisor {
    prompt: String,
    requests: mpsc::UnboundedSender<AgentRequest>,
    reports: mpsc::Sender<ReviewerEvent>,
    is_open: bool,
    mode: Option<String>,
    answer_bytes: usize,
    /// True if the reviewer has done something else since it last wrote, so that its next words start a paragraph.
    has_paused: bool,
    reported_calls: HashSet<String>,
    is_refused_in_turn: bool,
    reminders: usize,
}

impl Supervisor {
    fn new(
        prompt: String,
        requests: mpsc::UnboundedSender<AgentRequest>,
        reports: mpsc::Sender<ReviewerEvent>,
    ) -> Self {
        Self {
            prompt,
            requests,
            reports,
            is_open: false,
            mode: None,
            answer_bytes: 0,
            has_paused: false,
            reported_calls: HashSet::new(),
            is_refused_in_turn: false,
            reminders: 0,
        }
    }

    async fn follow(&mut self, events: &mut mpsc::Receiver<AgentEvent>, time_limit: Duration) -> ReviewerEnd {
        let until_end = async {
            while let Some(event) = events.recv().await {
                if let Some(end) = self.take(event).await {
                    return end;
                }
            }
            failed("The reviewer ended without an answer.")
        };
        timeout(time_limit, until_end).await.unwrap_or_else(|_| {
            let minutes = time_limit.as_secs() / 60;
            failed(&format!("Friday stopped the reviewer after {minutes} minutes."))
        })
    }

    /// Handles one event, and returns the end of the review if it has come.
    async fn take(&mut self, event: AgentEvent) -> Option<ReviewerEnd> {
        match event {
            AgentEvent::Ready(session) => {
                self.is_open = true;
                self.report(ReviewerEvent::Opened(session.id)).await;
                let prompt = std::mem::take(&mut self.prompt);
                self.send_prompt(prompt);
            }
            AgentEvent::Settings(settings) => {
                let mode = settings.into_iter().find(|setting| setting.key == Setting::MODE)?;
                let before = self.mode.replace(mode.current);
                if self.is_open && before != self.mode {
                    return Some(failed(
                        "Friday stopped the reviewer, because it left its read-only mode.",
                    ));
                }
            }
            AgentEvent::Text {
                role: Role::Answer,
                text,
                ..
            } if !text.is_empty() => return self.take_text(text).await,
            AgentEvent::Text {
                role: Role::Thought, ..
            } => self.has_paused = true,
            AgentEvent::Tool(patch) => self.take_call(patch).await,
            AgentEvent::Approval { id, options, .. } => {
                self.is_refused_in_turn = true;
                self.has_paused = true;
                // Friday must not choose "always reject", which an agent may store in the user's settings.
                let refusal = options.iter().position(|option| option.kind == OptionKind::Reject);
                self.tell(AgentRequest::Answer(
                    id,
                    refusal.map_or(Answer::Dismissed, Answer::Option),
                ));
            }
            AgentEvent::Form { id, .. } | AgentEvent::Link { id, .. } => {
                self.tell(AgentRequest::Answer(id, Answer::Declined));
            }
            AgentEvent::WantsTurn(..) => self.tell(AgentRequest::Decline),
            AgentEvent::TurnEnded(reason) => return self.take_end_of_turn(reason),
            AgentEvent::Failed(reason) => return Some(ReviewerEnd::Failed(reason)),
            _ => {}
        }
        None
    }

    async fn take_text(&mut self, mut text: String) -> Option<ReviewerEnd> {
        if std::mem::take(&mut self.has_paused) && self.answer_bytes > 0 {
            text.insert_str(0, "\n\n");
        }
        let room = ANSWER_LIMIT - self.answer_bytes;
        let is_over_limit = text.len() > room;
        text.truncate(text.floor_char_boundary(room));
        self.answer_bytes += text.len();
        self.report(ReviewerEvent::Text(text)).await;
        is_over_limit.then(|| failed("Friday stopped the reviewer, because its answer is over 128 KiB."))
    }

    async fn take_call(&mut self, patch: ToolPatch) {
        let Some(title) = patch.title else { return };
        if self.reported_calls.len() < REPORTED_CALLS && self.reported_calls.insert(patch.id) {
            self.has_paused = true;
            let call = ToolCall {
                verb: patch.verb.unwrap_or_default(),
                files: patch.files.unwrap_or_default(),
                ..ToolCall::default()
            };
            let headline = excerpt(&call.headline(&title), 120);
            self.report(ReviewerEvent::Call(headline)).await;
        }
    }

    fn take_end_of_turn(&mut self, reason: StopReason) -> Option<ReviewerEnd> {
        // After a refusal, some agents cancel the turn, and others end it without another word.
        let is_cut_short = match reason {
            StopReason::Cancelled => true,
            StopReason::Done => self.has_paused,
            _ => false,
        };
        if std::mem::take(&mut self.is_refused_in_turn) && is_cut_short {
            if self.reminders == MAX_REMINDERS {
                return Some(failed(
                    "Friday stopped the reviewer, because it kept asking for permission.",
                ));
            }
            self.reminders += 1;
            self.send_prompt(REMINDER.to_owned());
            return None;
        }
        Some(match reason {
            StopReason::Done if self.answer_bytes == 0 => failed("The reviewer ended without an answer."),
            StopReason::Done => ReviewerEnd::Finished,
            StopReason::Cancelled => failed("The reviewer cancelled its own turn."),
            StopReason::EndedEarly(_) => failed("The reviewer's model reached a limit, or refused to continue."),
            StopReason::Failed(reason) | StopReason::Busy(reason) => ReviewerEnd::Failed(reason),
            StopReason::AtLimit { resets_at, words } => {
                let until = resets_at.map(|time| format!(" until {}", time.on_clock()));
                failed(&format!(
                    "The reviewer's account is at its usage limit{}. Run /critique later, or with another agent.\n\
                     It says: {words}",
                    until.unwrap_or_default()
                ))
            }
        })
    }

    /// Removes the session from the agent's own history, if the agent can do that.
    async fn delete_session(&self) {
        if self.is_open {
            let (done, deleted) = oneshot::channel();
            self.tell(AgentRequest::Cancel);
            self.tell(AgentRequest::DeleteSession(done));
            _ = timeout(DELETE_LIMIT, deleted).await;
        }
    }

    fn send_prompt(&self, text: String) {
        self.tell(AgentRequest::Prompt(Message {
            text,
            ..Message::default()
        }));
    }

    fn tell(&self, request: AgentRequest) {
        // Sending fails only if the agent has ended, which an event reports.
        _ = self.requests.send(request);
    }

    async fn report(&self, event: ReviewerEvent) {
        _ = self.reports.send(event).await;
    }
}

fn failed(reason: &str) -> ReviewerEnd {
    ReviewerEnd::Failed(reason.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{OpenedSession, QuestionId, QuestionOption};

    struct Played {
        end: ReviewerEnd,
        requests: Vec<AgentRequest>,
        answer: String,
    }

    /// Plays a reviewer that opens its session, sends these events, and then stays silent.
    async fn play(script: Vec<AgentEvent>) -> Played {
        let (requests, mut told) = mpsc::unbounded_channel();
        let (reports, mut reported) = mpsc::channel(100);
        let (sender, mut events) = mpsc::channel(100);
        let opening = [mode("default"), AgentEvent::Ready(OpenedSession::default())];
        for event in opening.into_iter().chain(script) {
            sender.try_send(event).unwrap();
        }
        let mut supervisor = Supervisor::new("Review".to_owned(), requests, reports);
        let end = supervisor.follow(&mut events, Duration::ZERO).await;
        let mut answer = String::new();
        while let Ok(event) = reported.try_recv() {
            if let ReviewerEvent::Text(text) = event {
                answer += &text;
            }
        }
        let requests = std::iter::from_fn(|| told.try_recv().ok()).collect();
        Played { end, requests, answer }
    }

    fn mode(current: &str) -> AgentEvent {
        AgentEvent::Settings(vec![Setting {
            key: Setting::MODE.to_owned(),
            name: String::new(),
            current: current.to_owned(),
            values: Vec::new(),
        }])
    }

    fn say(text: &str) -> AgentEvent {
        AgentEvent::Text {
            role: Role::Answer,
            message: None,
            text: text.to_owned(),
        }
    }

    fn approval() -> AgentEvent {
        let kinds = [OptionKind::AllowOnce, OptionKind::RejectAlways, OptionKind::Reject];
        let option = |kind| QuestionOption {
            label: String::new(),
            kind,
        };
        AgentEvent::Approval {
            id: QuestionId(1),
            tool: ToolPatch::default(),
            options: kinds.map(option).into(),
            plan_file: None,
        }
    }

    fn fails_with(played: &Played, words: &str) -> bool {
        matches!(&played.end, ReviewerEnd::Failed(reason) if reason.contains(words))
    }

    #[tokio::test]
    async fn a_reviewer_goes_on_after_a_refusal_but_not_forever() {
        let done = || AgentEvent::TurnEnded(StopReason::Done);
        let played = play(vec![say("One."), approval(), done(), say("Two."), done()]).await;
        assert_eq!(played.end, ReviewerEnd::Finished);
        assert_eq!(played.answer, "One.\n\nTwo.");
        assert!(matches!(played.requests[1], AgentRequest::Answer(_, Answer::Option(2))));

        let stubborn = (0..9).flat_map(|_| [approval(), AgentEvent::TurnEnded(StopReason::Cancelled)]);
        let played = play(stubborn.collect()).await;
        let prompts = played
            .requests
            .iter()
            .filter(|it| matches!(it, AgentRequest::Prompt(_)));
        assert_eq!(prompts.count(), 4);
        assert!(fails_with(&played, "kept asking"));
    }

    #[tokio::test]
    async fn a_reviewer_that_goes_wrong_keeps_its_words() {
        let at_limit = StopReason::AtLimit {
            resets_at: None,
            words: String::new(),
        };
        for (event, reason) in [
            (mode("default"), "after 0 minutes"),
            (mode("yolo"), "left its read-only mode"),
            (say(&"é".repeat(ANSWER_LIMIT)), "over 128 KiB"),
            (AgentEvent::TurnEnded(at_limit), "usage limit"),
        ] {
            let played = play(vec![say("So far."), event]).await;
            assert!(fails_with(&played, reason), "{:?}", played.end);
            assert!(played.answer.starts_with("So far.") && played.answer.len() <= ANSWER_LIMIT);
        }
    }
}
