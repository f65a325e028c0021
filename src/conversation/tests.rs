use super::Conversation;
use super::agent_state::SessionConfig;
use super::changes::Effect;
use crate::model::{
    AgentEvent, AgentRequest, Answer, ConversationState, Entry, EntryKind, Level, OpenedSession, OptionKind, Origin,
    Progress, Prompt, PromptId, QuestionId, QuestionOption, Record, Response, Schedule, Setting, Spend, SteerOutcome,
    StopReason, Timer, TimerState, TimerUpdate, Timing, ToolOutput, ToolPatch, TranscriptChange, Verdict,
};

const PRIMING: &str = "Read CLAUDE.md and acknowledge the project context.";

fn start(conversation: &mut Conversation, resumed: bool) {
    conversation.start(SessionConfig {
        cost_warning: 5.0,
        ..SessionConfig::default()
    });
    conversation.handle_event(AgentEvent::Ready(OpenedSession {
        id: "s".into(),
        resumed,
        can_resume: true,
        can_steer: true,
        ..OpenedSession::default()
    }));
}

fn ready() -> Conversation {
    let mut conversation = Conversation::new(Record::default());
    start(&mut conversation, false);
    conversation.take_changes();
    conversation
}

fn say(conversation: &mut Conversation, text: &str) {
    let prompt = Prompt {
        id: PromptId::fresh(),
        text: text.into(),
        origin: Origin::Terminal,
        timing: Timing::InTurn,
    };
    conversation.enqueue(prompt);
}

fn entries(conversation: &mut Conversation) -> Vec<Entry> {
    let entry = |change| {
        if let TranscriptChange::Put(entry) = change {
            Some(entry)
        } else {
            None
        }
    };
    conversation
        .take_changes()
        .transcript
        .into_iter()
        .filter_map(entry)
        .collect()
}

/// The prompts of the turns that have begun.
fn sent(conversation: &mut Conversation) -> Vec<String> {
    let prompts = entries(conversation)
        .into_iter()
        .filter(|entry| matches!(entry.kind, EntryKind::Prompt { .. }));
    prompts.map(|entry| entry.text).collect()
}

/// Cancels a turn whose prompt has reached the agent.
fn cancel(conversation: &mut Conversation) {
    conversation.send_prompt(super::PromptKind::ForModel);
    conversation.cancel();
}

fn ask(conversation: &mut Conversation, output: &str) -> QuestionId {
    let id = QuestionId::fresh();
    let output = Some(vec![ToolOutput {
        diff_of: None,
        text: output.into(),
    }]);
    let tool = ToolPatch {
        id: id.to_string(),
        output,
        ..ToolPatch::default()
    };
    conversation.handle_event(AgentEvent::Approval {
        id,
        tool,
        options: vec![QuestionOption {
            label: "Yes".into(),
            kind: OptionKind::AllowOnce,
        }],
        plan_file: None,
    });
    id
}

#[test]
fn a_prompt_that_is_cancelled_while_it_is_being_stored_never_goes_out() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    let changes = conversation.take_changes();
    assert!(changes.queue.len() == 1 && matches!(changes.effects[..], [Effect::SendWhenStored(1)]));
    conversation.cancel();
    say(&mut conversation, "two");
    assert_eq!(
        [1, 3].map(|start| conversation.unsent_prompt(start)),
        [None, Some("two")]
    );
}

/// Returns a conversation whose agent reads `CLAUDE.md` by itself, and is still starting.
fn starting_with_priming(rules: &str) -> Conversation {
    let mut conversation = Conversation::new(Record::default());
    conversation.prime(Some(rules));
    conversation.start(SessionConfig {
        read_unasked: &["CLAUDE.md"],
        ..SessionConfig::default()
    });
    conversation
}

#[test]
fn a_waiting_prompt_skips_the_priming_only_if_the_agent_reads_the_file_by_itself() {
    for (rules, first) in [
        ("CLAUDE.md", "one"),
        ("GEMINI.md", "Read GEMINI.md and acknowledge the project context."),
    ] {
        let mut conversation = starting_with_priming(rules);
        say(&mut conversation, "one");
        start(&mut conversation, false);
        assert_eq!(sent(&mut conversation), [first]);
    }
}

#[test]
fn a_prompt_cancels_a_needless_priming_once_and_nothing_is_paused() {
    let mut conversation = starting_with_priming("CLAUDE.md");
    start(&mut conversation, false);
    conversation.send_prompt(super::PromptKind::ForModel);
    conversation.take_changes();
    say(&mut conversation, "one");
    say(&mut conversation, "two");
    let effects = conversation.take_changes().effects;
    assert!(matches!(effects[..], [Effect::Tell(AgentRequest::Cancel)]));
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), ["one"]);
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Done));
    assert_eq!(sent(&mut conversation), ["two"]);
}

#[test]
fn the_mode_that_is_stored_is_never_the_one_that_an_agent_starts_in() {
    let mode = |id: &str| {
        AgentEvent::Settings(vec![Setting {
            key: "mode".into(),
            name: String::new(),
            current: id.into(),
            values: Vec::new(),
        }])
    };
    let mut conversation = ready();
    conversation.handle_event(mode("plan"));
    conversation.stop_agent();
    conversation.start(SessionConfig::default());
    conversation.handle_event(mode("auto"));
    assert_eq!(conversation.record().choices["mode"], "plan");
}

#[test]
fn a_cancel_holds_the_queue_and_a_new_prompt_overtakes_it() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    say(&mut conversation, "two");
    cancel(&mut conversation);
    say(&mut conversation, "three");
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Cancelled));
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Done));
    assert_eq!(sent(&mut conversation), ["one", "three"]);
    conversation.change_queue(|queue| queue.release());
    assert_eq!(sent(&mut conversation), ["two"]);
}

#[test]
fn a_cancel_dismisses_open_and_late_approvals() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    let early = ask(&mut conversation, "");
    cancel(&mut conversation);
    let late = ask(&mut conversation, "");
    let dismissed = |effect| {
        if let Effect::Tell(AgentRequest::Answer(id, Answer::Dismissed)) = effect {
            Some(id)
        } else {
            None
        }
    };
    assert_eq!(
        conversation
            .take_changes()
            .effects
            .into_iter()
            .filter_map(dismissed)
            .collect::<Vec<_>>(),
        [early, late]
    );
    assert!(conversation.answer(early, &Response::Option(0)).is_err());
}

#[test]
fn priming_that_failed_outright_is_done_again() {
    let mut conversation = Conversation::new(Record {
        priming: Some("CLAUDE.md".into()),
        ..Record::default()
    });
    for resumed in [false, true] {
        say(&mut conversation, "hello");
        start(&mut conversation, resumed);
        assert_eq!(sent(&mut conversation), [PRIMING]);
        conversation.handle_event(AgentEvent::Failed("not logged in".into()));
    }
}

#[test]
fn only_the_first_answer_counts() {
    let mut conversation = ready();
    let id = ask(&mut conversation, "");
    let taken = [7, 0, 0].map(|option| conversation.answer(id, &Response::Option(option)).is_ok());
    assert_eq!(taken, [false, true, false]);
}

#[test]
fn long_output_is_cut_in_the_transcript_but_not_in_the_approval() {
    let mut conversation = ready();
    let long = format!("head{}tail", "x".repeat(3 << 20));
    ask(&mut conversation, &long);
    let EntryKind::Tool(kept) = entries(&mut conversation).remove(0).kind else {
        panic!("no tool call")
    };
    let kept = &kept.output[0].text;
    assert!(kept.len() <= 1 << 20 && kept.starts_with("head") && kept.ends_with("tail") && kept.contains("bytes cut"));
    assert!(
        conversation
            .questions()
            .next()
            .unwrap()
            .subject
            .as_ref()
            .unwrap()
            .output[0]
            .text
            == long
    );
}

#[test]
fn cost_keeps_growing_when_the_agent_starts_counting_again() {
    let mut conversation = ready();
    for cost in [1.0, 3.0, 0.5, 1.0] {
        conversation.handle_event(AgentEvent::Spend(Spend {
            cost,
            currency: "USD".into(),
            ..Spend::default()
        }));
    }
    assert_eq!(conversation.record().spend.cost, 4.0);
}

#[test]
fn each_warning_comes_once() {
    let mut conversation = ready();
    for (tokens, cost) in [(79, 5.0), (80, 6.0), (95, 7.0)] {
        say(&mut conversation, "more");
        conversation.handle_event(AgentEvent::Spend(Spend {
            tokens,
            window: 100,
            is_limit_known: true,
            cost,
            currency: "USD".into(),
        }));
        conversation.handle_event(AgentEvent::TurnEnded(StopReason::Done));
    }
    let warnings = entries(&mut conversation)
        .into_iter()
        .filter(|entry| entry.kind == EntryKind::Notice(Level::Warning));
    assert_eq!(
        warnings.map(|entry| entry.text).collect::<Vec<_>>(),
        [
            "This conversation has cost $6.00, which exceeds your cost_warning setting.",
            "The context is 80% full. Run /clear to start a new conversation."
        ]
    );
}

#[test]
fn priming_that_was_cancelled_unanswered_comes_again_with_the_next_prompt() {
    let mut conversation = ready();
    conversation.prime(Some("CLAUDE.md"));
    conversation.change_queue(|queue| queue.release());
    cancel(&mut conversation);
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), [PRIMING]);
    say(&mut conversation, "one");
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Done));
    assert_eq!(sent(&mut conversation), [PRIMING, "one"]);
}

#[test]
fn the_reason_for_a_refusal_goes_ahead_of_the_queue() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    say(&mut conversation, "two");
    let question = ask(&mut conversation, "");
    say(&mut conversation, "not that file");
    let reason = Response::Text {
        id: conversation.queue()[1].id,
        text: "not that file".into(),
    };
    conversation.answer(question, &reason).unwrap();
    assert_eq!(conversation.state(), ConversationState::Working);
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), ["one", "not that file"]);
}

/// Returns the answers, steers and cancels that the agent has been sent since the last call, in order.
fn told(conversation: &mut Conversation) -> Vec<&'static str> {
    let name = |effect| match effect {
        Effect::Tell(AgentRequest::Answer(..)) => Some("answer"),
        Effect::Tell(AgentRequest::Steer(_)) => Some("steer"),
        Effect::Tell(AgentRequest::Cancel) => Some("cancel"),
        _ => None,
    };
    conversation
        .take_changes()
        .effects
        .into_iter()
        .filter_map(name)
        .collect()
}

/// Starts a turn, and answers its first approval request with a typed message. Returns the ids of the request and of
/// its tool call.
fn answer_with_words(conversation: &mut Conversation, verdict: Verdict) -> QuestionId {
    say(conversation, "one");
    conversation.send_prompt(super::PromptKind::ForModel);
    let question = ask(conversation, "");
    let text = "yes, but be careful";
    say(conversation, text);
    let response = Response::WithWords {
        verdict,
        id: conversation.queue()[0].id,
        text: text.into(),
    };
    conversation.answer(question, &response).unwrap();
    question
}

#[test]
fn an_approval_waits_for_its_words_whatever_becomes_of_them() {
    for outcome in [
        SteerOutcome::Taken,
        SteerOutcome::Missed,
        SteerOutcome::Refused,
        SteerOutcome::Unknown,
    ] {
        let mut conversation = ready();
        answer_with_words(&mut conversation, Verdict::AllowOnce);
        assert_eq!(told(&mut conversation), ["steer"]);
        conversation.handle_event(AgentEvent::Steered(outcome));
        assert_eq!(told(&mut conversation), ["answer"]);
    }
}

#[test]
fn a_refusal_goes_before_its_words() {
    let mut conversation = ready();
    answer_with_words(&mut conversation, Verdict::Refuse);
    assert_eq!(told(&mut conversation), ["answer", "steer"]);
}

#[test]
fn an_agent_that_cannot_be_steered_is_stopped_for_the_words_only_at_its_next_call() {
    let mut conversation = ready();
    conversation.facts.can_steer = false;
    let call = answer_with_words(&mut conversation, Verdict::AllowOnce);
    assert_eq!(told(&mut conversation), ["answer"]);
    conversation.handle_event(AgentEvent::Tool(ToolPatch {
        id: call.to_string(),
        progress: Some(Progress::Done),
        ..ToolPatch::default()
    }));
    assert!(told(&mut conversation).is_empty());
    ask(&mut conversation, "");
    assert_eq!(told(&mut conversation), ["cancel", "answer"]);
    conversation.handle_event(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), ["yes, but be careful"]);
}

#[test]
fn timers_that_fire_in_one_turn_are_not_reported_as_lost() {
    let timer = |prompt: &str| Timer {
        id: prompt.to_owned(),
        prompt: prompt.to_owned(),
        schedule: Schedule::Once(None),
        survives_restart: true,
        state: TimerState::Active,
        since: None,
    };
    let mut conversation = ready();
    conversation.update_timers(TimerUpdate::All(vec![timer("build"), timer("deploy"), timer("tidy")]));
    assert!(conversation.fire_timer("build\n\ndeploy"));
    conversation.update_timers(TimerUpdate::All(vec![timer("tidy")]));
    assert_eq!(entries(&mut conversation), []);
    assert_eq!(conversation.active_timers(), 1);
}
