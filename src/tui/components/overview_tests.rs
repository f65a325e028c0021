//! Tests the overview, by drawing it and sending it keys as the app does.

use ratatui::style::{Color, Modifier};

use super::Visibility;
use super::overview::{ActionEnd, Overview, OverviewAction};
use super::testing::{Drawn, approval, click, drawn, keys, wait_until_quiet};
use crate::config::Keymap;
use crate::model::ConversationState::{Idle, Waiting, Working};
use crate::model::{ConversationId, QuestionId, Readiness, Response, Spend, Summary};
use crate::protocol::{Action, ReadyAction};
use crate::util::time::Timestamp;

/// Returns four conversations. The overview lists them in the order 4, 2, 3, 1.
fn conversations() -> Vec<Summary> {
    let minutes_ago = |minutes: i64| Timestamp(Timestamp::now().0 - minutes * 60_000_000);
    let spend = Spend {
        cost: 1.5,
        currency: "USD".into(),
        ..Spend::default()
    };
    vec![
        Summary {
            since: minutes_ago(30),
            ..Summary::sample(1, "/r/api", Idle)
        },
        Summary {
            since: minutes_ago(2),
            activity: "Run make".into(),
            ..Summary::sample(2, "/r/api", Waiting)
        },
        Summary {
            since: minutes_ago(5),
            activity: "Edit a.rs".into(),
            branch: Some("login".into()),
            spend,
            ..Summary::sample(3, "/r/web", Working)
        },
        Summary {
            since: minutes_ago(9),
            ..Summary::sample(4, "/r/web", Waiting)
        },
    ]
}

fn draw(overview: &mut Overview, open: &[Summary], width: u16, height: u16) -> Drawn {
    let screen = drawn(width, height, |area, buffer| {
        overview.draw(area, buffer, &Keymap::default(), open, None)
    });
    if let Some(pane) = overview.pane_mut() {
        pane.after_draw(Visibility::Visible);
    }
    screen
}

/// Returns the last key's action.
fn press(overview: &mut Overview, open: &[Summary], script: &str) -> OverviewAction {
    let mut action = OverviewAction::None;
    for event in keys(script) {
        action = overview.input(&event, &Keymap::default(), open);
    }
    action
}

/// Returns an overview that shows the approval of its first row.
fn asking(open: &[Summary]) -> Overview {
    let mut overview = Overview::new(open);
    overview
        .pane_mut()
        .unwrap()
        .update(&open[3], Some(&[approval(7, "rm -r build")]));
    draw(&mut overview, open, 80, 24);
    overview
}

#[test]
fn rows_are_grouped_with_the_longest_wait_first() {
    let open = conversations();
    let screen = draw(&mut Overview::new(&open), &open, 80, 24);
    let words = |line: &String| line.replace('│', "").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(
        screen.lines()[2..9].iter().map(words).collect::<Vec<_>>(),
        [
            "Needs you 2",
            "▸ ? web task 4 9m",
            "? api task 2 Run make 2m",
            "Working 1",
            "● web login task 3 Edit a.rs 5m $1.50",
            "Done 1",
            "api task 1 30m"
        ]
    );
    assert_eq!(screen.style("Needs you"), (Color::Yellow, Modifier::BOLD));
    assert_eq!(screen.style("task 4"), (Color::Reset, Modifier::REVERSED));
    assert_eq!(screen.style("login").0, Color::Cyan);
    assert_eq!(screen.find("task 2").x, screen.find("task 3").x);
}

#[test]
fn the_selection_follows_its_conversation_and_then_takes_the_next() {
    let mut open = conversations();
    let mut overview = Overview::new(&open);
    open[3].state = Working;
    overview.update(&open);
    assert_eq!(
        press(&mut overview, &open, "{enter}"),
        OverviewAction::GoTo(ConversationId(4))
    );
    open.pop();
    overview.update(&open);
    assert_eq!(
        press(&mut overview, &open, "{enter}"),
        OverviewAction::GoTo(ConversationId(3))
    );
}

#[test]
fn typing_filters_by_project_branch_and_title() {
    let open = conversations();
    for (typed, id) in [("API", 2), ("login", 3), ("api 1", 1)] {
        let action = press(&mut Overview::new(&open), &open, &format!("{typed}{{enter}}"));
        assert_eq!(action, OverviewAction::GoTo(ConversationId(id)), "{typed}");
    }
    let mut overview = Overview::new(&open);
    assert_eq!(
        press(&mut overview, &open, "nothing{tab}{ctrl-x}{enter}"),
        OverviewAction::None
    );
    assert!(draw(&mut overview, &open, 80, 24).shows("0/4"));
}

#[test]
fn a_click_goes_to_a_row_and_not_to_a_heading() {
    let open = conversations();
    let mut overview = Overview::new(&open);
    let screen = draw(&mut overview, &open, 80, 24);
    let mut click_on = |text| overview.input(&click(screen.find(text)), &Keymap::default(), &open);
    assert_eq!(click_on("Working"), OverviewAction::None);
    assert_eq!(click_on("task 3"), OverviewAction::GoTo(ConversationId(3)));
}

#[test]
fn an_approval_is_answered_after_tab_and_after_its_guard() {
    let open = conversations();
    let mut overview = asking(&open);
    assert_eq!(press(&mut overview, &open, "{tab}{enter}{tab}"), OverviewAction::None);
    wait_until_quiet(overview.pane().unwrap().composer());
    let screen = draw(&mut overview, &open, 80, 24);
    assert!(screen.shows("$ rm -r build") && screen.shows("Tab moves here") && !screen.shows("▸ 1."));

    let allow = Action::Answer {
        question: QuestionId(7),
        response: Response::Option(0),
    };
    assert_eq!(
        press(&mut overview, &open, "{tab}{enter}"),
        OverviewAction::Answer(ConversationId(4), allow)
    );
    assert_eq!(
        draw(&mut overview, &open, 80, 24).style("▸ 1. Allow once").1,
        Modifier::REVERSED
    );
}

#[test]
fn answering_moves_on_to_the_next_row_that_waits_and_starts_its_delay() {
    let mut open = conversations();
    let mut overview = asking(&open);
    assert!(matches!(
        press(&mut overview, &open, "{tab}no{enter}"),
        OverviewAction::Answer(..)
    ));
    overview.update(&open);
    assert_eq!(overview.pane().unwrap().conversation(), ConversationId(4));

    open[3].state = Working;
    overview.update(&open);
    overview
        .pane_mut()
        .unwrap()
        .update(&open[1], Some(&[approval(8, "make")]));
    draw(&mut overview, &open, 80, 24);
    assert_eq!(press(&mut overview, &open, "{enter}"), OverviewAction::None);
    wait_until_quiet(overview.pane().unwrap().composer());
    assert!(matches!(
        press(&mut overview, &open, "{enter}"),
        OverviewAction::Answer(ConversationId(2), _)
    ));
}

#[test]
fn words_for_a_question_that_was_settled_go_nowhere() {
    let mut open = conversations();
    let mut overview = asking(&open);
    press(&mut overview, &open, "{tab}not th");
    open[3].state = Working;
    overview.update(&open);
    overview.pane_mut().unwrap().update(&open[3], Some(&[]));
    assert!(matches!(press(&mut overview, &open, "at{enter}{enter}"),
            OverviewAction::Hint(hint) if hint.contains("no longer open")));
    assert!(draw(&mut overview, &open, 80, 24).shows("❯ not that"));
}

#[test]
fn the_approval_is_beside_the_list_in_a_wide_window_and_fits_a_small_one() {
    let open = conversations();
    let mut overview = asking(&open);
    assert!(draw(&mut overview, &open, 200, 24).find("$ rm -r build").x >= 100);
    press(&mut overview, &open, "{tab}");
    let small = draw(&mut overview, &open, 40, 10);
    for text in ["task 4", "$ rm -r build", "1. Allow once", "2. Reject"] {
        small.find(text);
    }
    for (width, height) in [(1, 1), (3, 3), (5, 4), (8, 6), (300, 3)] {
        draw(&mut overview, &open, width, height);
    }
}

#[test]
fn the_chosen_row_stays_in_view_in_a_long_list() {
    let open: Vec<_> = (1..=100).map(|id| Summary::sample(id, "/r/api", Idle)).collect();
    let mut overview = Overview::new(&open);
    press(&mut overview, &open, &"{down}".repeat(120));
    assert_eq!(
        draw(&mut overview, &open, 80, 24).style("task 100").1,
        Modifier::REVERSED
    );
    press(&mut overview, &open, &"{up}".repeat(99));
    assert!(draw(&mut overview, &open, 80, 24).shows("Done 100"));
}

/// Returns an overview of a main checkout and three worktrees, at which the server has not looked yet.
fn with_worktrees() -> (Overview, Vec<Summary>) {
    let mut open = vec![Summary::sample(1, "/r/api", Idle)];
    open.extend([(2, "one"), (3, "two"), (4, "three")].map(|(id, branch)| Summary::sample_in_worktree(id, branch)));
    (Overview::new(&open), open)
}

#[test]
fn figures_fill_in_without_changing_which_row_a_key_acts_on() {
    let (mut overview, open) = with_worktrees();
    assert_eq!(overview.take_wanted_inspections(), [2, 3, 4].map(ConversationId));
    assert!(!draw(&mut overview, &open, 80, 24).shows("Ready"));
    press(&mut overview, &open, "{tab}{right}");
    overview.record_readiness(ConversationId(3), Readiness::sample(), &open);
    overview.record_readiness(ConversationId(4), Readiness::Unchanged, &open);
    let screen = draw(&mut overview, &open, 80, 24);
    for text in ["Ready 1", "+17 −1  check passed  conflicts with main", "Done 2"] {
        screen.find(text);
    }
    assert_eq!(
        press(&mut overview, &open, "{enter}"),
        OverviewAction::Start(ConversationId(2), ReadyAction::Land)
    );
    for (width, height) in [(1, 1), (5, 4), (40, 10), (300, 3)] {
        draw(&mut overview, &open, width, height);
    }
}

#[test]
fn a_check_result_is_dropped_and_asked_for_again_when_the_worktree_has_been_used() {
    let (mut overview, mut open) = with_worktrees();
    overview.take_wanted_inspections();
    overview.record_readiness(ConversationId(2), Readiness::sample(), &open);
    assert!(overview.take_wanted_inspections().is_empty());
    open[1].last += 1;
    open[2].state = Working;
    overview.update(&open);
    overview.record_readiness(ConversationId(3), Readiness::sample(), &open);
    open[2].state = Idle;
    overview.update(&open);
    assert!(!draw(&mut overview, &open, 80, 24).shows("check passed"));
    assert_eq!(overview.take_wanted_inspections(), [2, 3].map(ConversationId));
}

#[test]
fn only_an_action_that_was_carried_out_chooses_the_next_row_unless_the_user_has_chosen_another() {
    for (keys_meanwhile, end, expected) in [
        ("", ActionEnd::CarriedOut, 3),
        ("{down}{down}", ActionEnd::CarriedOut, 4),
        ("", ActionEnd::NotDone, 2),
    ] {
        let (mut overview, open) = with_worktrees();
        overview.begin_action(ConversationId(2), &open);
        press(&mut overview, &open, keys_meanwhile);
        overview.end_action(ConversationId(2), end, &open);
        assert_eq!(overview.pane().unwrap().conversation(), ConversationId(expected));
        assert_eq!(overview.take_wanted_inspections().len(), 3);
    }
}

#[test]
fn a_wide_row_has_the_whole_name_and_a_narrow_one_has_its_whole_status_below() {
    let mut open =
        [(1, "write-release-notes-for-five"), (2, "two")].map(|(id, branch)| Summary::sample_in_worktree(id, branch));
    open[0].unsent_comments = 2;
    open[0].since = Timestamp::now();
    open[1].activity = "The task changed nothing, so there is nothing to check.".to_owned();
    let mut overview = Overview::new(&open);
    overview.record_readiness(ConversationId(1), Readiness::sample(), &open);
    overview.record_readiness(ConversationId(2), Readiness::Unchanged, &open);
    press(&mut overview, &open, "{up}");
    assert!(draw(&mut overview, &open, 80, 24).shows("conflicts with main · 2 unsent comments"));
    press(&mut overview, &open, "{down}");
    assert!(
        draw(&mut overview, &open, 80, 24).shows("no changes · The task changed nothing, so there is nothing to check")
    );
    let wide = draw(&mut overview, &open, 120, 24);
    assert!(wide.shows("api@write-release-notes-for-five") && wide.shows("2 unsent comments"));
}
