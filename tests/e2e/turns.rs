//! Prompts, the queue, the editor and scrolling.

use crate::support::*;

#[test]
fn an_answer_streams_and_esc_cancels_it_and_holds_the_queue() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("plan && wait gate")
        .wait("waiting at gate.")
        .wait("Plan 1/3 ✓ Read the code ● Make the change");
    terminal
        .enter("echo one")
        .enter("echo two")
        .wait("2. echo two")
        .keys(ESC)
        .wait("! Cancelled.")
        .wait("2 paused");
    terminal
        .enter("/queue drop 1")
        .wait("Dropped: echo one")
        .enter("/status")
        .wait("Queue: 1 prompt, 1 paused");
    terminal
        .enter("/queue drop")
        .wait_gone("1. paused")
        .enter("/cancel")
        .wait("No turn is running.");
    assert_eq!(sandbox.prompts(START), ["plan && wait gate"]);
}

#[test]
fn queued_prompts_run_in_order_and_can_be_edited() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at")
        .enter("echo one")
        .enter("echo tw")
        .wait("2. echo tw");
    terminal.keys(UP).enter("o").wait("2. echo two");
    sandbox.open_gate("gate");
    terminal.wait("<one> ❯ echo two <two>");
}

#[test]
fn a_paste_never_sends_and_each_new_line_key_works() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .paste("a\r\nb\r")
        .keys(format!("c{}d{}e\x1b[13;2uf", ctrl('j'), alt('\r')))
        .wait_draft("f");
    assert!(sandbox.prompts(START).is_empty());
    terminal.keys(ENTER).wait("heard");
    assert_eq!(sandbox.prompts(START), ["a\nb\nc\nd\ne\nf"]);
}

#[test]
fn any_window_size_is_survived() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter(&format!("plan && edit a.txt{ENTER}queued"))
        .wait("Allow once")
        .keys("日本語 draft");
    for overlay in [String::new(), ctrl('p'), F1.to_owned()] {
        terminal.keys(&overlay);
        for (columns, rows) in [(1, 1), (2, 2), (3, 40), (120, 3), (5, 5), (12, 7), (40, 10)] {
            let written = terminal.output().bytes.len();
            terminal
                .resize(columns, rows)
                .wait_that("a new frame", |it| it.output().bytes.len() > written);
        }
        terminal.keys(if overlay.is_empty() { "" } else { ESC });
    }
    terminal.wait("Allow once").wait_draft("日本語 draft");
}

#[test]
fn ctrl_c_clears_then_quits() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys("ab")
        .keys(ctrl('a'))
        .keys(ctrl('d'))
        .wait_draft("b")
        .keys(ctrl('c'))
        .wait_draft("");
    terminal.keys(ctrl('c')).wait("Ctrl+C again to quit").keys(ctrl('c'));
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn new_output_does_not_disturb_scrolling_back() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("tools 500 && wait gate && tools 50")
        .wait("waiting at gate")
        .keys(PAGE_UP)
        .wait("more below");
    let transcript = || terminal.screen().lines().skip(1).take(30).collect::<String>();
    let before = transcript();
    sandbox.open_gate("gate");
    terminal.wait("F1 help");
    assert_eq!(transcript(), before);

    terminal.wait_that("the start", |it| it.keys(PAGE_UP).shows("❯ tools 500"));
    terminal
        .wait_that("the end", |it| !it.keys(PAGE_DOWN).shows("more below"))
        .wait("step 49.");
}

#[test]
fn a_flood_arrives_whole() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("flood 20000")
        .keys("typing")
        .wait_draft("typing")
        .wait("word19999 FLOOD-DONE");
    let expected =
        (0..20000).map(|index| format!("word{index} ").len()).sum::<usize>() + 2 * 1000 + "\n\nFLOOD-DONE".len();
    sandbox.wait_for_row(&format!("SELECT 1 FROM entries WHERE length(text) = {expected}"));
}

#[test]
fn unknown_words_go_to_the_agent_only_when_it_knows_them() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.send(START, "/review this"), "heard 12 bytes");
    assert_eq!(sandbox.send(START, "//review this"), "heard 12 bytes");
    assert_eq!(sandbox.send(START, "//remark this"), "heard 13 bytes");
    assert_eq!(sandbox.send(START, "/etc/hosts is wrong"), "heard 19 bytes");
    sandbox
        .run(START, &["send", "/porject x"])
        .fails_with("Did you mean /project?");
}

#[test]
fn help_lists_keys_and_commands() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys(F1)
        .wait("Ctrl+P find a project")
        .wait("/project QUERY")
        .keys(ESC)
        .wait_gone("find a project");
    assert!(sandbox.send(START, "/help").contains("/queue"));
}

#[test]
fn a_full_queue_or_an_oversized_prompt_is_refused_and_the_draft_kept() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .paste(&"x".repeat(1 << 20))
        .keys(ENTER)
        .wait("heard 1048576 bytes");
    terminal
        .paste(&"x".repeat(1 << 20))
        .enter("y")
        .wait("over the limit of 1 MiB")
        .wait_draft("[1 line, 1048.6 kB]y");
    terminal
        .keys(ctrl('c'))
        .enter("wait gate")
        .wait("waiting at gate")
        .keys("q\r".repeat(100))
        .wait("100 prompts queued");
    terminal
        .enter("one more")
        .wait("The queue is full")
        .wait_draft("one more");
}
