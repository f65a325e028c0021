//! Tests the draft and the question together, in the way that a tab uses them.

use std::sync::Arc;

use crossterm::event::Event;
use ratatui::style::{Color, Modifier};
use tokio::time::Instant;

use super::composer::{Composer, ComposerAction};
use super::testing::{Drawn, approval, drawn, keys, wait_until_quiet};
use super::{KeyFocus, Visibility};
use crate::config::{KeyAction, Keymap};
use crate::model::{OptionKind, Question, QuestionId, QuestionOption, Response, ToolCall, ToolOutput, Verb, Verdict};
use crate::protocol::{Action, Command};

/// Returns the last key's action.
fn press(composer: &mut Composer, script: &str) -> ComposerAction {
    let keymap = Keymap::default();
    let mut action = ComposerAction::None;
    for key in keys(script).iter().filter_map(|event| event.as_key_event()) {
        let was_empty = composer.editor().is_empty();
        if composer.has_dialog() {
            action = composer.dialog_input(&Event::Key(key), &keymap);
            continue;
        }
        action = match composer.question_key(key, &keymap) {
            Some(action) => action,
            None if keymap.action(key) == Some(KeyAction::Send) => composer.submit(&keymap),
            None => {
                composer.editor_mut().key(key);
                ComposerAction::None
            }
        };
        composer.after_edit(was_empty);
    }
    action
}

fn draw(composer: &mut Composer, height: u16) -> Drawn {
    drawn(70, height, |area, buffer| {
        composer.draw_question(area, buffer, &Keymap::default(), KeyFocus::Composer)
    })
}

fn with_question_in_view() -> Composer {
    showing(approval(1, "make"))
}

fn showing(question: Arc<Question>) -> Composer {
    let mut composer = Composer::default();
    composer.set_questions(&[question]);
    draw(&mut composer, 10);
    composer.after_draw(Visibility::Visible);
    composer
}

#[test]
fn options_are_faint_and_enter_does_nothing_until_the_guard_has_passed() {
    let mut composer = with_question_in_view();
    assert_eq!(press(&mut composer, "{enter}"), ComposerAction::None);
    let screen = draw(&mut composer, 10);
    assert_eq!(screen.style("Run"), (Color::Yellow, Modifier::BOLD));
    assert_eq!(screen.style("1. Allow once"), (Color::Reset, Modifier::DIM));
    assert!(!screen.shows("▸"));

    wait_until_quiet(&composer);
    assert_eq!(
        draw(&mut composer, 10).style("▸ 1. Allow once"),
        (Color::Reset, Modifier::REVERSED)
    );
    let allow = Action::Answer {
        question: QuestionId(1),
        response: Response::Option(0),
    };
    assert_eq!(press(&mut composer, "{enter}"), ComposerAction::Send(allow));
}

#[test]
fn the_guard_starts_after_drawing_and_only_if_the_question_could_be_seen() {
    let start = Instant::now();
    let mut composer = Composer::default();
    composer.set_questions(&[approval(1, "make")]);
    draw(&mut composer, 10);
    assert_eq!(composer.next_change(start), None);
    composer.after_draw(Visibility::Covered);
    assert_eq!(composer.next_change(start), None);
    draw(&mut composer, 2);
    composer.after_draw(Visibility::Visible);
    assert_eq!(composer.next_change(start), None);
}

#[test]
fn a_new_version_of_the_question_keeps_the_selection() {
    let mut composer = with_question_in_view();
    press(&mut composer, "{down}");
    let mut changed = approval(1, "make");
    Arc::make_mut(&mut changed).options[1].label = "[x] Blue".to_owned();
    composer.set_questions(&[changed]);
    assert!(draw(&mut composer, 10).shows("▸ 2. [x] Blue"));
}

#[test]
fn only_a_refusal_counts_in_haste() {
    for script in ["1{enter}", "y{enter}"] {
        let action = press(&mut with_question_in_view(), script);
        assert!(matches!(action, ComposerAction::Hint(hint) if hint.contains("Press Enter again")));
    }
    assert!(matches!(
        press(&mut with_question_in_view(), "no{enter}"),
        ComposerAction::Send(Action::Answer { .. })
    ));
}

#[test]
fn words_mark_the_refusal_and_a_command_stays_a_command() {
    let mut composer = with_question_in_view();
    press(&mut composer, "use ninja");
    let screen = draw(&mut composer, 10);
    assert!(screen.shows("▸ 2. Reject") && screen.shows("Enter refuses"));
    assert_eq!(
        press(&mut composer, "{ctrl-u}/status{enter}"),
        ComposerAction::Send(Command::Status.into())
    );
}

#[test]
fn a_draft_begun_before_the_question_is_a_prompt_and_leaves_nothing_selected() {
    let mut composer = Composer::default();
    press(&mut composer, "1");
    composer.set_questions(&[approval(1, "make")]);
    assert!(
        matches!(press(&mut composer, "{enter}"), ComposerAction::Send(Action::Prompt(prompt)) if prompt.text == "1")
    );
    composer.set_questions(&[approval(2, "make install"), approval(3, "make clean")]);
    let screen = draw(&mut composer, 10);
    assert!(screen.shows("(+1) Run") && !screen.shows("▸"));
}

#[test]
fn a_draft_whose_question_was_settled_never_answers_the_next() {
    let mut composer = with_question_in_view();
    press(&mut composer, "2");
    composer.set_questions(&[approval(2, "make install")]);
    assert!(matches!(press(&mut composer, "{enter}"), ComposerAction::Hint(hint) if hint.contains("no longer open")));
    assert!(matches!(
        press(&mut composer, "{enter}"),
        ComposerAction::Send(Action::Prompt(_))
    ));
}

fn response(action: ComposerAction) -> Option<Response> {
    match action {
        ComposerAction::Send(Action::Answer { response, .. }) => Some(response),
        _ => None,
    }
}

/// Returns an approval of a call with this verb. Its third option allows all such calls.
fn approval_of(verb: Verb, text: &str) -> Arc<Question> {
    let mut question = Arc::unwrap_or_clone(approval(1, ""));
    question.subject = Some(ToolCall {
        verb,
        output: vec![ToolOutput::plain(text)],
        ..ToolCall::default()
    });
    question.options.push(QuestionOption {
        label: "Always".to_owned(),
        kind: OptionKind::AllowAlways,
    });
    question.into()
}

#[test]
fn a_key_delays_the_selection_and_only_typing_takes_it_away() {
    let mut composer = with_question_in_view();
    let pressed_at = Instant::now();
    press(&mut composer, "{pagedown}");
    let in_view_until = composer.next_change(pressed_at).unwrap();
    assert!(composer.next_change(in_view_until).is_some());

    wait_until_quiet(&composer);
    assert_eq!(
        response(press(&mut composer, "{pagedown}{enter}")),
        Some(Response::Option(0))
    );
    assert_eq!(response(press(&mut composer, "x{backspace}{enter}")), None);
}

#[test]
fn a_second_enter_after_a_draft_allows_nothing_but_a_later_one_does() {
    let mut composer = with_question_in_view();
    wait_until_quiet(&composer);
    assert_eq!(
        response(press(&mut composer, "{down}{down}{up}/status{enter}{enter}")),
        None
    );
    wait_until_quiet(&composer);
    assert_eq!(response(press(&mut composer, "{enter}")), Some(Response::Option(0)));

    composer.leave();
    composer.after_draw(Visibility::Visible);
    assert_eq!(response(press(&mut composer, "{enter}")), None);
}

#[test]
fn nothing_is_selected_if_no_option_allows_once() {
    let mut question = approval(1, "make");
    Arc::make_mut(&mut question).options[0].kind = OptionKind::AllowAlways;
    let mut composer = showing(question);
    wait_until_quiet(&composer);
    assert!(!draw(&mut composer, 10).shows("▸"));
    assert_eq!(response(press(&mut composer, "{enter}")), None);
    assert_eq!(response(press(&mut composer, "yes{enter}")), None);
    press(&mut composer, "yes, go on{enter}");
    assert_eq!(composer.editor().text(), "yes, go on");
}

#[test]
fn shift_tab_selects_all_edits_only_at_an_edit() {
    let mut edit = showing(approval_of(Verb::Edit, "a diff"));
    press(&mut edit, "{shift-backtab}");
    wait_until_quiet(&edit);
    assert!(
        draw(&mut edit, 10).shows("▸ 1. Allow once"),
        "a press in the first moment is ignored"
    );
    assert_eq!(press(&mut edit, "{shift-backtab}"), ComposerAction::None);
    assert!(draw(&mut edit, 10).shows("▸ 3. Always"));
    press(&mut edit, "{shift-backtab}");
    assert!(draw(&mut edit, 10).shows("▸ 1. Allow once"));

    let mut command = showing(approval_of(Verb::Run, "make"));
    press(&mut command, "{shift-backtab}");
    assert!(!draw(&mut command, 10).shows("▸ 3."));
}

#[test]
fn yes_with_more_words_asks_and_keeps_the_words_until_the_user_has_chosen() {
    let mut composer = with_question_in_view();
    assert_eq!(press(&mut composer, "yes but quietly{enter}"), ComposerAction::None);
    assert!(draw(&mut composer, 20).shows("Allow or refuse?"));
    assert!(matches!(press(&mut composer, "{esc}"), ComposerAction::Hint(_)));

    press(&mut composer, "{enter}");
    composer.after_draw(Visibility::Visible);
    wait_until_quiet(&composer);
    assert_eq!(press(&mut composer, "{enter}"), ComposerAction::None);
    assert!(matches!(
        response(press(&mut composer, "y{enter}")),
        Some(Response::WithWords { verdict: Verdict::AllowOnce, text, .. }) if text == "yes but quietly"
    ));
}

#[test]
fn the_choice_between_allowing_and_refusing_ends_with_its_question() {
    let mut composer = with_question_in_view();
    press(&mut composer, "ok and push{enter}");
    composer.set_questions(&[approval(2, "rm -r .")]);
    assert!(!composer.has_dialog());
    assert!(matches!(press(&mut composer, "{enter}"), ComposerAction::Hint(hint) if hint.contains("no longer open")));
}

#[test]
fn a_long_plan_has_a_margin_and_never_touches_the_options() {
    let plan: String = (1..=60).map(|step| format!("{step}. Step\n")).collect();
    for height in 9..50 {
        let screen = draw(&mut showing(approval_of(Verb::Plan, &plan)), height);
        let first_option = screen.find("1. Allow once");
        let question_rows = usize::from(screen.shows("Go ahead with this plan?"));
        assert!(
            screen.lines()[usize::from(first_option.y) - 1 - question_rows].contains("╌╌╌"),
            "{height}"
        );
        assert!(screen.find("1. Step").x >= 2 && screen.shows("3. Always"), "{height}");
    }
}

fn ready(question: Arc<Question>) -> Composer {
    let composer = showing(question);
    wait_until_quiet(&composer);
    composer
}

/// Returns a composer whose draft was begun before `question` appeared. The delays have passed.
fn ready_with_draft(question: Arc<Question>) -> Composer {
    let mut composer = Composer::default();
    press(&mut composer, "do not touch src/ma");
    composer.set_questions(&[question]);
    draw(&mut composer, 10);
    composer.after_draw(Visibility::Visible);
    wait_until_quiet(&composer);
    composer
}

#[test]
fn tab_and_enter_in_a_draft_allow_nothing() {
    let mut composer = ready_with_draft(approval(1, "make"));
    assert!(!draw(&mut composer, 10).shows("▸"));
    assert_eq!(response(press(&mut composer, "{tab}{enter}")), None);
    wait_until_quiet(&composer);
    assert_eq!(response(press(&mut composer, "{enter}")), None);
    assert_eq!(response(press(&mut composer, "1{enter}")), Some(Response::Option(0)));
    assert_eq!(composer.editor().text(), "do not touch src/ma");
}

#[test]
fn a_paste_moves_the_focus_back_to_the_draft() {
    let mut composer = ready_with_draft(approval(1, "make"));
    press(&mut composer, "{tab}");
    wait_until_quiet(&composer);
    composer.paste("in.rs");
    assert!(matches!(
        press(&mut composer, "{enter}"),
        ComposerAction::Send(Action::Prompt(_))
    ));
}

#[test]
fn shift_tab_in_a_draft_selects_all_edits_and_a_quick_enter_allows_nothing() {
    let mut composer = ready_with_draft(approval_of(Verb::Edit, "a diff"));
    assert_eq!(response(press(&mut composer, "{shift-backtab}{enter}")), None);
    wait_until_quiet(&composer);
    assert_eq!(response(press(&mut composer, "{enter}")), Some(Response::Option(2)));
    assert_eq!(composer.editor().text(), "do not touch src/ma");
}

#[test]
fn up_and_enter_refuse_or_do_nothing() {
    let mut composer = ready(approval(1, "make"));
    assert_eq!(response(press(&mut composer, "{up}{enter}")), Some(Response::Option(1)));
    let mut ends_with_always = ready(approval_of(Verb::Run, "make"));
    assert_eq!(response(press(&mut ends_with_always, "{up}{enter}")), None);
}

#[test]
fn nothing_is_selected_if_the_agent_lists_the_refusal_first() {
    let mut question = approval(1, "make");
    Arc::make_mut(&mut question).options.reverse();
    let mut composer = ready(question);
    assert_eq!(response(press(&mut composer, "{enter}")), None);
    assert_eq!(response(press(&mut composer, "{up}{enter}")), Some(Response::Option(0)));
}

#[test]
fn words_allow_only_after_tab_on_the_selected_option() {
    let mut composer = ready(approval(1, "make"));
    press(&mut composer, "{tab}and test");
    assert!(draw(&mut composer, 10).shows("Enter allows once"));
    assert!(matches!(
        response(press(&mut composer, "{enter}")),
        Some(Response::WithWords { verdict: Verdict::AllowOnce, text, .. }) if text == "and test"
    ));

    let refuses = |mut composer, script| matches!(response(press(&mut composer, script)), Some(Response::Text { .. }));
    assert!(refuses(with_question_in_view(), "{tab}use ninja{enter}"));
    for script in [
        "{tab}{tab}use ninja{enter}",
        "{tab}x{backspace}use ninja{enter}",
        "{down}{tab}use ninja{enter}",
    ] {
        assert!(refuses(ready(approval(1, "make")), script), "{script}");
    }
}

#[test]
fn n_refuses_with_the_words() {
    let mut composer = with_question_in_view();
    press(&mut composer, "ok but later{enter}");
    composer.after_draw(Visibility::Visible);
    assert!(matches!(
        response(press(&mut composer, "n{enter}")),
        Some(Response::WithWords {
            verdict: Verdict::Refuse,
            ..
        })
    ));
}

#[test]
fn exit_quits_at_an_approval() {
    assert_eq!(
        press(&mut with_question_in_view(), "exit{enter}"),
        ComposerAction::Send(Command::Quit.into())
    );
}

#[test]
fn edits_and_plans_ask_a_question_and_a_plan_has_one_heading() {
    assert!(draw(&mut showing(approval_of(Verb::Edit, "a diff")), 20).shows("Make this edit?"));
    for (plan, has_agents_title) in [("# Steps\nPaint.", false), ("Paint.", true)] {
        let mut question = approval_of(Verb::Plan, plan);
        Arc::make_mut(&mut question).title = "Approve Plan".to_owned();
        let screen = draw(&mut showing(question), 20);
        assert!(screen.shows("Go ahead with this plan?"));
        assert_eq!(screen.shows("Approve Plan"), has_agents_title);
        assert_eq!(screen.shows("Steps"), !has_agents_title);
    }
}
