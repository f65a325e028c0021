//! Markdown, folded details, colours and copying.

use base64::Engine;
use friday::model::{ConversationId, Entry, EntryKind, Page};
use friday::tui::TranscriptView;
use proptest::prelude::*;
use vt100::Color;

use crate::support::*;

fn clipboard(text: &str) -> String {
    format!(
        "\x1b]52;c;{}\x07",
        base64::engine::general_purpose::STANDARD.encode(text)
    )
}

#[test]
fn code_is_highlighted_in_the_terminals_own_colours() {
    let sandbox = Sandbox::new();
    sandbox.write("agent/code", "**strong**\n```rust\nlet greeting = \"hello\";\n```");
    let terminal = sandbox.start();
    terminal
        .enter("recite code")
        .wait_that("colours", |it| it.cell("hello").fgcolor() == Color::Idx(2));
    assert_eq!(terminal.cell("let greeting").fgcolor(), Color::Idx(5));
    assert!(terminal.cell("strong").bold());
}

#[test]
fn thoughts_and_output_fold_and_keep_only_their_colours() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("think && colours")
        .wait("∴ First idea.…")
        .wait("✓ Run ls · 2 lines")
        .lacks("Second idea")
        .lacks("second line");
    terminal
        .keys(ctrl('o'))
        .wait("Second idea.")
        .wait("red plain second line");
    assert_eq!(terminal.cell("red plain").fgcolor(), Color::Idx(1));
    assert!(!terminal.has_written("]0;title"));
    terminal.keys(ctrl('o')).wait_gone("Second idea");
}

#[test]
fn changed_words_are_marked_in_the_approval_and_in_the_transcript() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("edit a.txt").wait("Enter answers");
    let tint = |text| terminal.cell(text).bgcolor();
    assert_eq!([tint("the new"), tint("new line")], [Color::Idx(22), Color::Idx(28)]);
    terminal.keys(ENTER).wait("✓ Edit a.txt · +1 −1").wait("chose once");
    assert_eq!([tint("the old"), tint("old line")], [Color::Idx(52), Color::Idx(88)]);
}

#[test]
fn tints_follow_the_terminals_background_and_few_colours_still_mark_the_words() {
    let mut sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.wait_that("the query", |it| it.has_written("\x1b]11;?"));
    terminal.keys("\x1b]11;rgb:ffff/ffff/ffff\x1b\\").enter("edit a.txt");
    terminal.wait_that("a light tint", |it| it.cell("the new").bgcolor() == Color::Idx(194));
    for (name, value, added) in [("TERM", "xterm", Color::Idx(2)), ("NO_COLOR", "1", Color::Default)] {
        sandbox.set(name, value);
        let terminal = sandbox.terminal(START, &[]);
        assert!(terminal.cell("new line").inverse() && !terminal.cell("the new").inverse());
        assert_eq!(terminal.cell("the new").fgcolor(), added);
    }
}

#[test]
fn tints_follow_a_switch_between_dark_and_light_unless_a_theme_is_set() {
    const QUERY: &str = "\x1b]11;?";
    const SWITCHED_TO_LIGHT: &str = "\x1b[?997;2n";
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let wait_for_tint = |index| terminal.wait_that("a tint", |it| it.cell("the new").bgcolor() == Color::Idx(index));
    terminal.keys("\x1b]11;rgb:0000/0000/0000\x1b\\").enter("edit a.txt");
    assert!(wait_for_tint(22).has_written("\x1b[?2031h"));
    terminal.keys(SWITCHED_TO_LIGHT);
    assert_eq!(wait_for_tint(194).times_written(QUERY), 2);

    // A terminal that does not report switches is asked again when its window gets the focus.
    terminal
        .keys("\x1b[I")
        .wait_that("another query", |it| it.times_written(QUERY) == 3)
        .keys("\x1b]11;rgb:0000/0000/0000\x1b\\");
    wait_for_tint(22).quit();
    assert!(terminal.has_written("\x1b[?2031l"));

    sandbox.configure("theme = 'dark'");
    let terminal = sandbox.terminal(START, &[]);
    terminal
        .wait("the new")
        .keys(SWITCHED_TO_LIGHT)
        .keys("x")
        .wait_draft("x");
    assert_eq!(terminal.cell("the new").bgcolor(), Color::Idx(22));
    assert!(!terminal.has_written(QUERY));
}

#[test]
fn holding_a_drag_above_the_transcript_scrolls_and_copies_all_of_it() {
    let sandbox = Sandbox::new();
    let answer: Vec<_> = (1..=50).map(|number| format!("row {number}.")).collect();
    sandbox.write("agent/answer", answer.join("\n"));
    let terminal = sandbox.start();
    let top = terminal.find("Alive!");
    terminal
        .enter("recite answer")
        .wait("row 50.")
        .wait("Took")
        .wait("F1 help")
        .lacks("row 1.");
    let (_, row) = terminal.find("row 45.");
    terminal
        .keys(format!("\x1b[<0;30;{}M\x1b[<32;1;1M", row + 1))
        .wait_that("the top", |it| it.find("Alive!") == top)
        .wait("recite answer row 1. row 2.");
    let (_, row) = terminal.find("◆ row 1.");
    terminal.keys(format!("\x1b[<32;1;{0}M\x1b[<0;1;{0}m", row + 1));
    terminal.wait_that("the copy", |it| it.has_written(&clipboard(&answer[..45].join("\n"))));
}

#[test]
fn keys_jump_between_prompts_and_to_the_ends() {
    let sandbox = Sandbox::new();
    for prompt in ["tools 101", "tools 102", "tools 103"] {
        sandbox.send(START, prompt);
    }
    let terminal = sandbox.terminal(START, &[]);
    terminal.wait("step 102.").keys("\x1b[1;3A").wait("❯ tools 103");
    terminal.keys("\x1b[1;3A").wait("❯ tools 102");
    terminal.keys("\x1b[1;5H").wait("❯ tools 101");
    terminal.keys("\x1b[1;3B").wait("❯ tools 102");
    terminal.keys("\x1b[1;5F").wait("step 102.");
}

#[test]
fn the_systems_clipboard_takes_a_code_block_and_gives_an_image() {
    let mut sandbox = Sandbox::new();
    sandbox.wrap_program("wl-copy", "cat > ~/copied");
    sandbox.wrap_program("wl-paste", "cat ~/image");
    sandbox.set("WAYLAND_DISPLAY", "stand-in");
    sandbox.write("agent/code", "Try:\n```sh\nmake\n\tmake test\n```");
    let terminal = sandbox.start();
    terminal.enter("recite code").wait_answer("make test").keys(alt('c'));
    wait_until("the copy", || sandbox.read("copied") == "make\n\tmake test");

    terminal.keys(ctrl('v')).wait("The clipboard holds no image.");
    sandbox.write("image", PNG);
    terminal
        .keys("blocks ")
        .keys(ctrl('v'))
        .wait(".png")
        .keys(ENTER)
        .wait_answer("image/png");
}

#[test]
fn an_approval_shows_escapes_instead_of_dropping_them() {
    let sandbox = Sandbox::new();
    sandbox
        .start()
        .paste("run ls \x1b[8m; rm -rf x\x1b[0m")
        .keys(ENTER)
        .wait("$ ls ␛[8m; rm -rf x␛[0m");
}

#[test]
fn the_last_answer_and_a_selection_reach_the_clipboard() {
    let sandbox = Sandbox::new();
    sandbox.write("agent/answer", "one **two**\n```\nthree\n  日本\n```");
    let terminal = sandbox.start();
    terminal
        .keys(ctrl('y'))
        .wait("no answer to copy")
        .enter("recite answer")
        .wait_answer("日本")
        .keys(ctrl('y'));
    terminal.wait_that("the answer", |it| {
        it.has_written(&clipboard(&sandbox.read("agent/answer")))
    });
    terminal.drag(terminal.find("two"), terminal.find("本"));
    terminal.wait_that("the selection", |it| it.has_written(&clipboard("two\n\nthree\n  日本")));
}

#[test]
fn an_escape_sequence_in_an_answer_reaches_the_clipboard_as_plain_text() {
    let sandbox = Sandbox::new();
    sandbox.write("agent/answer", "ls\x1b[201~ zebra");
    let terminal = sandbox.start();
    terminal.enter("recite answer").wait_answer("zebra").keys(ctrl('y'));
    terminal.wait_that("the answer", |it| it.has_written(&clipboard("ls␛[201~ zebra")));
}

#[test]
fn extreme_answers_leave_the_screen_live() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let nested: String = (0..1000)
        .map(|depth| format!("{}- item\n", "  ".repeat(depth)))
        .collect();
    let texts = [
        "x".repeat(1 << 20),
        nested,
        "> ".repeat(1000),
        format!("```js\n{}", "let a = 1;\n".repeat(50_000)),
    ];
    for (index, text) in texts.iter().enumerate() {
        sandbox.write("agent/text", format!("{text} END{index}"));
        terminal
            .enter("recite text")
            .wait(&format!("END{index}"))
            .keys(PAGE_UP)
            .keys("ab")
            .wait_draft("ab")
            .keys(ctrl('c'));
    }
    terminal
        .enter("output 3000000")
        .wait("✓ Run cat")
        .keys(ctrl('o'))
        .wait("TAIL");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind LIKE '%HEADx%bytes cut%xTAIL%' AND length(kind) < 1050000");
}

#[test]
fn a_huge_diff_is_folded_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "repos/start/big.txt",
        (0..25_000).map(|line| format!("old {line}\n")).collect::<String>(),
    );
    let terminal = sandbox.start();
    terminal
        .enter("edit big.txt")
        .wait("Enter answers")
        .keys(ENTER)
        .wait("+25000 −25000")
        .wait("49977 more lines folded");
    terminal.keys(ctrl('o')).wait("+ new 24999");
}

/// Every row of an answer that arrived in `chunks`, with a frame drawn after each.
fn rows<'a>(chunks: impl Iterator<Item = &'a str>, width: usize) -> Vec<ratatui::text::Line<'static>> {
    let mut transcript = TranscriptView::new(0);
    let range = transcript.take_page_request().unwrap();
    transcript.add_page(&Page {
        conversation: ConversationId(1),
        range,
        entries: Vec::new(),
        last: 0,
    });
    transcript.put(Entry {
        seq: 1,
        kind: EntryKind::Answer,
        text: String::new(),
    });
    for chunk in chunks {
        transcript.append(1, chunk);
        transcript.view(width, 5);
        transcript.after_draw();
    }
    transcript.view(width, 100_000).0
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_chunking_ends_in_the_same_screen_and_shows_every_word(
        text in markdown::any(200),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 1..30),
        width in 30..130usize,
    ) {
        let mut cuts: Vec<_> = cuts.iter().map(|cut| text.floor_char_boundary(cut.index(text.len()))).chain([0, text.len()]).collect();
        cuts.sort_unstable();
        let whole = rows([text.as_str()].into_iter(), width);
        prop_assert_eq!(&rows(cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]), width), &whole);
        prop_assert!(whole.iter().all(|row| row.width() <= width));

        let unwrapped: String = rows([text.as_str()].into_iter(), 3000).iter().map(|row| row.to_string()).collect();
        let unwrapped = unwrapped.replace([' ', '│', '▎'], "");
        let missing = markdown::missing_words(&text, &[&unwrapped]);
        prop_assert!(missing.is_empty(), "{missing:?} are missing");
    }
}

#[test]
fn syllables_are_written_whole_and_direction_marks_unseen() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "agent/answer",
        "আমার বাংলা ভাষা\nதமிழ் மொழி\nsoft\u{ad}ware\u{200f} pkg/__init__.py",
    );
    let terminal = sandbox.start();
    terminal.enter("recite answer").wait("software pkg/__init__.py");
    assert!(terminal.has_written("আমার বাংলা ভাষা") && terminal.has_written("தமிழ் மொழி"));
}
