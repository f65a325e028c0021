//! Tests the draft and the question together, in the way that a tab uses them.

use ratatui::style::{Color, Modifier};

use super::composer::{Composer, ComposerAction};
use super::testing::{Drawn, approval, drawn, keys, wait_until_armed};
use super::{KeyFocus, Visibility};
use crate::config::{KeyAction, Keymap};
use crate::model::{QuestionId, Response};
use crate::protocol::{Action, Command};

/// Returns the last key's action.
fn press(composer: &mut Composer, script: &str) -> ComposerAction {
    let keymap = Keymap::default();
    let mut action = ComposerAction::None;
    for key in keys(script).iter().filter_map(|event| event.as_key_event()) {
        let was_empty = composer.editor().is_empty();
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
    let mut composer = Composer::default();
    composer.set_questions(&[approval(1, "make")]);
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
    assert_eq!(screen.style("▸ 1. Allow once"), (Color::Reset, Modifier::DIM));

    wait_until_armed(composer.armed_at());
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
    let mut composer = Composer::default();
    composer.set_questions(&[approval(1, "make")]);
    draw(&mut composer, 10);
    assert_eq!(composer.armed_at(), None);
    composer.after_draw(Visibility::Covered);
    assert_eq!(composer.armed_at(), None);
    draw(&mut composer, 2);
    composer.after_draw(Visibility::Visible);
    assert_eq!(composer.armed_at(), None);
}

#[test]
fn a_new_version_of_the_question_keeps_the_selection() {
    let mut composer = with_question_in_view();
    press(&mut composer, "{down}");
    let mut changed = approval(1, "make");
    std::sync::Arc::make_mut(&mut changed).options[1].label = "[x] Blue".to_owned();
    composer.set_questions(&[changed]);
    assert!(draw(&mut composer, 10).shows("▸ 2. [x] Blue"));
}

#[test]
fn only_a_refusal_counts_in_haste() {
    assert_eq!(press(&mut with_question_in_view(), "1{enter}"), ComposerAction::None);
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
