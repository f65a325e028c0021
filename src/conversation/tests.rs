use super::*;
use crate::model::AgentEvent;
use crate::model::Answer;
use crate::model::OptionKind;
use crate::model::QuestionId;
use crate::model::QuestionOption;
use crate::model::Response;
use crate::model::Spend;
use crate::model::StopReason;
use crate::model::ToolOutput;
use crate::model::ToolPatch;

const PRIMING: &str = "Read CLAUDE.md and acknowledge the project context.";

fn ready() -> Conversation {
    let mut conversation = Conversation::new();
    conversation.start(SessionConfig { cost_warning: 5.0, ..SessionConfig::default() }, Origin::Terminal);
    conversation.hear(AgentEvent::Ready { session: "s".into(), resumed: false, can_delete: false });
    conversation.drain();
    conversation
}

fn say(conversation: &mut Conversation, text: &str) {
    conversation.enqueue(Prompt { id: PromptId::fresh(), text: text.into(), origin: Origin::Terminal, held: false });
}

fn sent(conversation: &mut Conversation) -> Vec<String> {
    let text = |effect| if let Effect::Send(AgentRequest::Prompt { text, .. }) = effect { Some(text) } else { None };
    conversation.drain().0.into_iter().filter_map(text).collect()
}

fn entries(conversation: &mut Conversation) -> Vec<Entry> {
    let entry = |effect| if let Effect::Put(entry) = effect { Some(entry) } else { None };
    conversation.drain().0.into_iter().filter_map(entry).collect()
}

fn ask(conversation: &mut Conversation, output: &str) -> QuestionId {
    let id = QuestionId::fresh();
    let output = Some(vec![ToolOutput { diff_of: None, text: output.into() }]);
    let tool = ToolPatch { id: id.to_string(), output, ..ToolPatch::default() };
    conversation.hear(AgentEvent::Approval {
        id,
        tool,
        options: vec![QuestionOption { label: "Yes".into(), kind: OptionKind::AllowOnce }],
    });
    id
}

#[test]
fn a_prompt_is_marked_sent_before_it_goes_out() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    assert!(matches!(conversation.drain().0[..], [Effect::Dequeue(_), Effect::Put(_), Effect::Send(_)]));
}

#[test]
fn a_cancel_holds_the_queue_and_a_new_prompt_overtakes_it() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    say(&mut conversation, "two");
    conversation.cancel();
    say(&mut conversation, "three");
    conversation.hear(AgentEvent::TurnEnded(StopReason::Cancelled));
    conversation.hear(AgentEvent::TurnEnded(StopReason::Done));
    assert_eq!(sent(&mut conversation), ["one", "three"]);
    conversation.release_queue();
    assert_eq!(sent(&mut conversation), ["two"]);
}

#[test]
fn a_cancel_dismisses_open_and_late_approvals() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    let early = ask(&mut conversation, "");
    conversation.cancel();
    let late = ask(&mut conversation, "");
    let dismissed = |effect| {
        if let Effect::AgentRequest(AgentRequest::Answer(id, Answer::Dismissed)) = effect { Some(id) } else { None }
    };
    assert_eq!(conversation.drain().0.into_iter().filter_map(dismissed).collect::<Vec<_>>(), [early, late]);
    assert!(conversation.answer(early, &Response::Option(0)).is_err());
}

#[test]
fn priming_that_failed_outright_is_done_again() {
    let mut conversation = Conversation::primed_with(Some("CLAUDE.md"));
    for resumed in [false, true] {
        say(&mut conversation, "hello");
        conversation.start(SessionConfig::default(), Origin::Terminal);
        conversation.hear(AgentEvent::Ready { session: "s".into(), resumed, can_delete: false });
        assert_eq!(sent(&mut conversation), [PRIMING]);
        conversation.hear(AgentEvent::Failed("not logged in".into()));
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
    let EntryKind::Tool(kept) = entries(&mut conversation).remove(0).kind else { panic!("no tool call") };
    let kept = &kept.output[0].text;
    assert!(kept.len() <= 1 << 20 && kept.starts_with("head") && kept.ends_with("tail") && kept.contains("bytes cut"));
    assert!(conversation.questions().next().unwrap().subject.as_ref().unwrap().output[0].text == long);
}

#[test]
fn cost_keeps_growing_when_the_agent_starts_counting_again() {
    let mut conversation = ready();
    for cost in [1.0, 3.0, 0.5, 1.0] {
        conversation.hear(AgentEvent::Spend(Spend { cost, currency: "USD".into(), ..Spend::default() }));
    }
    assert_eq!(conversation.record().spend.cost, 4.0);
}

#[test]
fn each_warning_comes_once() {
    let mut conversation = ready();
    for (tokens, cost) in [(79, 5.0), (80, 6.0), (95, 7.0)] {
        say(&mut conversation, "more");
        conversation.hear(AgentEvent::Spend(Spend { tokens, window: 100, cost, currency: "USD".into() }));
        conversation.hear(AgentEvent::TurnEnded(StopReason::Done));
    }
    let warnings =
        entries(&mut conversation).into_iter().filter(|entry| entry.kind == EntryKind::Notice(Level::Warning));
    assert_eq!(
        warnings.map(|entry| entry.text).collect::<Vec<_>>(),
        [
            "This conversation has cost $6.00, past your cost_warning.",
            "The context is 80% full. /clear starts a fresh conversation."
        ]
    );
}

#[test]
fn priming_that_was_cancelled_unanswered_comes_again_with_the_next_prompt() {
    let mut conversation = ready();
    conversation.prime(Some("CLAUDE.md"));
    conversation.release_queue();
    conversation.cancel();
    conversation.hear(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), [PRIMING]);
    say(&mut conversation, "one");
    conversation.hear(AgentEvent::TurnEnded(StopReason::Done));
    assert_eq!(sent(&mut conversation), [PRIMING, "one"]);
}

#[test]
fn the_reason_for_a_refusal_goes_ahead_of_the_queue() {
    let mut conversation = ready();
    say(&mut conversation, "one");
    say(&mut conversation, "two");
    let question = ask(&mut conversation, "");
    say(&mut conversation, "not that file");
    let reason = Response::Text { id: conversation.queue()[1].id, text: "not that file".into() };
    conversation.answer(question, &reason).unwrap();
    assert_eq!(conversation.state(), ConversationState::Working);
    conversation.hear(AgentEvent::TurnEnded(StopReason::Cancelled));
    assert_eq!(sent(&mut conversation), ["one", "not that file"]);
}
