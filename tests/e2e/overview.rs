//! Several conversations in one folder, and the overview of them all.

use rustix::process::Signal;

use crate::support::*;

/// Names the first conversation `first`, and goes on to a second in the same folder, named `second`.
fn open_second(terminal: &Terminal) -> &Terminal {
    terminal
        .enter("/title first")
        .keys(alt('n'))
        .enter("/title second")
        .wait("1 start · first")
        .wait("2 start · second")
}

#[track_caller]
fn wait_chosen<'a>(terminal: &'a Terminal, title: &str) -> &'a Terminal {
    let is_chosen = |line: &str| line.starts_with("│ ▸") && line.contains(title);
    terminal.wait_that(&format!("{title} to be chosen"), |it| {
        it.screen().lines().any(is_chosen)
    })
}

#[test]
fn tabs_show_titles_while_their_project_has_several() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("echo apples")
        .wait_answer("<apples>")
        .lacks("start · echo");
    terminal
        .keys(alt('n'))
        .wait("1 start · echo apples 2 start · untitled")
        .wait_gone("<apples>");
    terminal.enter("/title pears").wait("2 start · pears");
    terminal
        .enter("/new echo plums")
        .wait_answer("<plums>")
        .wait("3 start · echo plums");
    terminal
        .enter("/close")
        .wait_gone("3 start")
        .keys(alt('2'))
        .enter("/close")
        .wait_gone("2 start");
    terminal.wait("<apples>").lacks("start · echo");
}

#[test]
fn drafts_queues_and_approvals_stay_in_their_conversation() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    open_second(&terminal)
        .enter("wait gate && run make")
        .wait("waiting at gate")
        .enter("echo queued");
    terminal
        .wait("1. echo queued")
        .keys("second draft")
        .keys(alt('1'))
        .wait_gone("waiting at gate")
        .wait_draft("");
    sandbox.open_gate("gate");
    terminal
        .wait("start · second ?")
        .wait_that("a bell", |it| it.has_written("Friday: start · second needs you"));
    terminal
        .enter("2")
        .wait_answer("heard 1 bytes")
        .lacks("Allow once")
        .lacks("queued")
        .keys("first draft");
    terminal
        .keys(alt('2'))
        .wait("$ make")
        .wait("1. echo queued")
        .wait_draft("second draft")
        .lacks("heard");
    terminal
        .wait("Tab moves here")
        .keys(TAB)
        .wait("type a number")
        .enter("2")
        .wait("chose once")
        .wait_answer("<queued>");

    terminal
        .keys(ctrl('n'))
        .wait_draft("first draft")
        .keys("!")
        .wait_draft("first draft!");
    signal(terminal.pid(), Signal::TERM);
    terminal.exit_code();
    sandbox.stop();
    let terminal = sandbox.start();
    terminal
        .keys(alt('1'))
        .wait_draft("first draft!")
        .keys(alt('2'))
        .wait_draft("second draft");
}

#[test]
fn a_late_reply_goes_to_the_conversation_that_asked() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    open_second(&terminal).enter("echo two").wait_answer("<two>");
    let server = sandbox.server_pid();
    signal(server, Signal::STOP);
    terminal.enter("/queue").keys(alt('1')).wait_gone("<two>");
    signal(server, Signal::CONT);
    terminal
        .enter("echo one")
        .wait_answer("<one>")
        .lacks("The queue is empty")
        .lacks("<two>");
    terminal.keys(alt('2')).wait("The queue is empty").lacks("<one>");
}

#[test]
fn a_draft_follows_a_clear_from_elsewhere_and_is_there_once() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("echo old").wait_answer("<old>").keys("half a thought");
    wait_until("the draft to be stored", || sandbox.state_holds("half a thought"));
    sandbox.send(START, "/clear");
    terminal
        .wait_gone("<old>")
        .keys(ctrl('a'))
        .enter("echo ")
        .wait_answer("<half a thought>")
        .wait_draft("");
    assert_eq!(sandbox.prompts(START), ["echo old", "echo half a thought"]);
}

#[test]
fn the_overview_groups_previews_filters_and_goes_there() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("spend 2 && echo finished").wait_answer("<finished>");
    open_second(&terminal)
        .enter("wait gate && echo later")
        .wait("waiting at gate");
    terminal
        .enter("/project flags")
        .wait_answer("Rules of flags-demo")
        .enter("run make")
        .wait("Allow once");
    terminal
        .enter("/overview")
        .wait("Needs you 1 ▸ ? flags-demo")
        .wait("Working 1 ● start second")
        .wait("Done 1 start first");
    terminal
        .wait("$2.00")
        .wait("$ make")
        .keys(DOWN)
        .wait("waiting at gate")
        .lacks("$ make");

    sandbox.open_gate("gate");
    wait_chosen(terminal.wait("Done 2").wait("<later>"), "second");
    terminal
        .keys("fir")
        .wait("1/3")
        .wait("<finished>")
        .keys(ENTER)
        .wait_gone("Overview")
        .wait_in(START)
        .wait("<finished>");
    assert_eq!(sandbox.send(START, "history"), "I remember spend 2 && echo finished");
}

#[test]
fn an_approval_is_answered_without_leaving_the_overview() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    open_second(&terminal)
        .enter("wait gate && run a && run b")
        .wait("waiting at gate")
        .keys("kept there");
    terminal.keys(alt('1')).keys("kept here");
    sandbox.open_gate("gate");
    terminal
        .wait("start · second ?")
        .keys(format!("{}{TAB}{ENTER}", ctrl('l')))
        .wait("$ a")
        .wait("Enter answers")
        .lacks("chose");
    terminal
        .keys(ENTER)
        .wait("Run a · Allow once")
        .wait("$ b")
        .wait("Overview");

    terminal
        .keys(ESC)
        .wait_gone("Overview")
        .keys(ctrl('l'))
        .wait("Tab moves here")
        .keys(TAB)
        .wait("Enter answers");
    terminal
        .enter("ok")
        .wait("Nothing was sent")
        .enter("echo not b")
        .wait("Run b · Reject")
        .wait("<not b>")
        .wait("Done 2");
    terminal
        .keys(ESC)
        .wait_gone("Overview")
        .wait_draft("kept here")
        .lacks("<not b>");
    terminal.keys(alt('2')).wait("<not b>").wait_draft("kept there");
}

#[test]
fn closing_from_the_overview_asks_again_where_a_turn_runs_and_leaves_the_user_in_place() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    open_second(&terminal)
        .enter("wait gate")
        .wait("waiting at gate")
        .enter("/new echo third")
        .wait_answer("<third>");
    wait_chosen(terminal.keys(ctrl('l')), "second")
        .keys(ctrl('x'))
        .wait("A turn is running in that tab")
        .wait("3/3");
    wait_chosen(
        terminal.keys(ctrl('x')).wait("2/2").wait("Stopped the running turn."),
        "first",
    )
    .keys(ctrl('x'))
    .wait("1/1");
    terminal.keys(ESC).wait_gone("Overview").wait("<third>").wait("Closed");
}

#[test]
fn a_late_menu_waits_for_the_open_overlay() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("echo ready").wait_answer("<ready>");
    let server = sandbox.server_pid();
    signal(server, Signal::STOP);
    terminal
        .enter("/model")
        .enter("/title answered")
        .keys(ctrl('l'))
        .wait("Overview");
    signal(server, Signal::CONT);
    wait_chosen(&terminal, "answered")
        .lacks("Enter chooses")
        .keys(ESC)
        .wait("3/3")
        .wait("Enter chooses");
}

#[test]
fn a_key_that_the_user_bound_beats_a_default() {
    let sandbox = Sandbox::new();
    sandbox.configure("[keys]\npicker = 'ctrl-l'\nhelp = 'alt-n'\n");
    let terminal = sandbox.start();
    terminal
        .keys(ctrl('l'))
        .wait("Projects")
        .keys(ESC)
        .keys(alt('n'))
        .wait("Ctrl+L find a project")
        .keys(ESC);
    terminal.enter("/overview").wait("Overview").wait("1/1");
}
