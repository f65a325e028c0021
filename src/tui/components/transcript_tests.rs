use std::ops::Range;
use std::time::Duration;

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use tokio::time::Instant;

use super::testing::{Drawn, drawn, mouse};
use super::transcript::TranscriptView;
use crate::model::{
    ConversationId, Entry, EntryKind, Level, Page, PageRange, Progress, Seq, ToolCall, ToolOutput, Verb,
};
use crate::tui::render::Row;

const PRESS: MouseEventKind = MouseEventKind::Down(MouseButton::Left);
const DRAG: MouseEventKind = MouseEventKind::Drag(MouseButton::Left);
const RELEASE: MouseEventKind = MouseEventKind::Up(MouseButton::Left);

fn answer(seq: Seq) -> Entry {
    Entry {
        seq,
        kind: EntryKind::Answer,
        text: format!("answer {seq}"),
    }
}

fn read(transcript: &mut TranscriptView, entries: Range<Seq>) {
    let range = transcript.take_page_request().unwrap();
    let last = entries.end - 1;
    transcript.add_page(&Page {
        conversation: ConversationId(1),
        range,
        entries: entries.map(answer).collect(),
        last,
    });
}

fn text(transcript: &mut TranscriptView) -> String {
    transcript.view(40, 10).0.iter().map(Row::to_string).collect()
}

#[test]
fn entries_that_a_crash_cost_are_not_waited_for() {
    let mut transcript = TranscriptView::new(5);
    transcript.add_notice(Level::Info, "Alive!");
    read(&mut transcript, 1..2);
    assert_eq!(text(&mut transcript), "◆ answer 1│ Alive!");
    transcript.after_draw();
    assert_eq!(
        (transcript.view(40, 10).1, transcript.take_page_request()),
        (false, None)
    );
}

#[test]
fn changes_before_the_page_are_left_to_it() {
    let mut transcript = TranscriptView::new(0);
    transcript.put(answer(1));
    transcript.append(1, " twice");
    read(&mut transcript, 1..2);
    transcript.append(1, " once");
    assert_eq!(text(&mut transcript), "◆ answer 1 once");
}

#[test]
fn more_is_asked_for_after_drawing_and_once() {
    let mut transcript = TranscriptView::new(20);
    read(&mut transcript, 11..21);
    text(&mut transcript);
    assert_eq!(transcript.take_page_request(), None);
    transcript.after_draw();
    assert_eq!(transcript.take_page_request(), Some(PageRange::Before(11)));
    assert_eq!(transcript.take_page_request(), None);
}

fn empty_transcript() -> TranscriptView {
    let mut transcript = TranscriptView::new(0);
    read(&mut transcript, 1..1);
    transcript
}

fn with_answer(text: &str) -> TranscriptView {
    let mut transcript = empty_transcript();
    transcript.put(Entry {
        text: text.to_owned(),
        ..answer(1)
    });
    transcript
}

fn call(seq: Seq, verb: Verb, progress: Progress, object: &str, output: &str) -> Entry {
    let output = ToolOutput {
        diff_of: verb.changes_files().then(|| object.to_owned()),
        text: output.to_owned(),
    };
    let tool = ToolCall {
        verb,
        progress,
        files: vec![object.to_owned()],
        output: vec![output],
        ..ToolCall::default()
    };
    Entry {
        seq,
        kind: EntryKind::Tool(tool),
        text: object.to_owned(),
    }
}

fn lines(transcript: &mut TranscriptView) -> Vec<String> {
    let (rows, _) = transcript.view(40, 30);
    rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
}

#[test]
fn finished_calls_take_one_row_each_and_only_an_edit_shows_its_diff() {
    let mut transcript = empty_transcript();
    let calls = [
        (Verb::Read, "a.rs", ""),
        (Verb::Run, "make", "one\ntwo"),
        (Verb::Write, "new.rs", "@@ -0,0 +1,2 @@\n+first\n+second\n"),
        (Verb::Delete, "old.rs", "@@ -1 +0,0 @@\n-gone\n"),
        (Verb::Edit, "a.rs", "@@ -1 +1 @@\n-x\n+y\n"),
        (Verb::Run, "make test", "ok"),
    ];
    for ((verb, object, output), seq) in calls.into_iter().zip(1..) {
        transcript.put(call(seq, verb, Progress::Done, object, output));
    }
    transcript.put(answer(7));
    let expected = [
        "",
        "✓ Read a.rs",
        "✓ Run make · 2 lines",
        "✓ Write new.rs · +2 −0 · folded",
        "✓ Delete old.rs · +0 −1 · folded",
        "✓ Edit a.rs · +1 −1",
        "  │ 1 - x",
        "  │ 1 + y",
        "",
        "✓ Run make test · ok",
        "",
        "◆ answer 7",
    ];
    assert_eq!(lines(&mut transcript), expected);
    transcript.toggle_details();
    assert!(lines(&mut transcript).contains(&"  │ 2 + second".to_owned()));
}

#[test]
fn ten_thousand_reads_share_one_row_that_is_not_rebuilt_for_each_page() {
    const LAST: Seq = 10_000;
    for starts_at_top in [false, true] {
        let mut transcript = TranscriptView::new(LAST);
        if starts_at_top {
            transcript.go_to_top();
        }
        let mut screens = Vec::new();
        while let Some(range) = transcript.take_page_request() {
            let first = match range {
                PageRange::From(first) => first,
                PageRange::Before(end) => end - 80,
                _ => LAST - 79,
            };
            let read = |seq| call(seq, Verb::Read, Progress::Done, &format!("{}.rs", seq / 2), "");
            transcript.add_page(&Page {
                conversation: ConversationId(1),
                range,
                entries: (first..first + 80).map(read).collect(),
                last: LAST,
            });
            screens.push(lines(&mut transcript));
            transcript.after_draw();
        }
        screens.dedup();
        assert!(screens.len() < 20, "the row was built {} times", screens.len());
        assert_eq!(screens.pop().unwrap(), ["", "✓ Read 0.rs, 1.rs, 2.rs, … · 10000 calls"]);
    }
}

/// Draws the transcript in rows 1 to 6 of a screen that has one more row above and below.
fn frame(transcript: &mut TranscriptView) -> Drawn {
    drawn(30, 8, |_, buffer| transcript.draw(Rect::new(0, 1, 30, 6), buffer))
}

/// Sends a mouse event, draws a frame, and returns the text that the event has copied.
fn point(transcript: &mut TranscriptView, kind: MouseEventKind, at: Position, now: Instant) -> Option<String> {
    assert!(transcript.select_with_mouse(mouse(kind, at), now));
    frame(transcript);
    transcript.take_selected_text()
}

fn numbered(numbers: Range<usize>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

#[test]
fn a_selection_stays_on_its_text_while_the_answer_scrolls() {
    let now = Instant::now();
    let mut transcript = with_answer(&numbered(1..10));
    let screen = frame(&mut transcript);
    let end = screen.find("9");
    point(&mut transcript, PRESS, screen.find("line 8"), now);
    point(&mut transcript, DRAG, end, now);
    transcript.append(1, &numbered(10..13));
    let screen = frame(&mut transcript);
    assert_eq!(
        ["line 7", "line 8", "line 9", "line 12"].map(|text| screen.style(text).1 == Modifier::REVERSED),
        [false, true, true, false]
    );
    // The selected text leaves the screen, and so many entries follow that it would normally be dropped from memory.
    for seq in 2..400 {
        transcript.put(answer(seq));
        frame(&mut transcript);
        transcript.after_draw();
    }
    assert_eq!(point(&mut transcript, RELEASE, end, now).unwrap(), "line 8\nline 9");
    assert_eq!(transcript.take_selected_text(), None);
}

#[test]
fn the_output_of_a_running_command_stands_still_until_it_is_copied() {
    let now = Instant::now();
    let mut transcript = empty_transcript();
    transcript.put(call(1, Verb::Run, Progress::Running, "make", &numbered(1..4)));
    let screen = frame(&mut transcript);
    point(&mut transcript, PRESS, screen.find("line 2"), now);
    transcript.put(call(1, Verb::Run, Progress::Running, "make", &numbered(1..40)));
    frame(&mut transcript);
    let copied = point(&mut transcript, RELEASE, screen.find("3"), now);
    assert_eq!(copied.unwrap(), "line 2\nline 3");
    let screen = frame(&mut transcript);
    assert!((35..40).all(|number| screen.style(&format!("line {number}")).1.is_empty()));
}

#[test]
fn dragging_beyond_an_edge_scrolls_and_the_answers_mark_is_not_copied() {
    let mut now = Instant::now();
    let text = numbered(1..40);
    let mut transcript = with_answer(&text);
    for (start, edge) in [(Position::new(29, 6), 0), (Position::new(0, 2), 7)] {
        let edge = Position::new(5, edge);
        frame(&mut transcript);
        point(&mut transcript, PRESS, start, now);
        point(&mut transcript, DRAG, edge, now);
        assert!(!transcript.scroll_at_edge(now));
        while let Some(next) = transcript.next_edge_scroll().filter(|next| *next > now) {
            now = next;
            transcript.scroll_at_edge(now);
        }
        assert_eq!(point(&mut transcript, RELEASE, edge, now).unwrap().trim(), text.trim());
        assert_eq!(transcript.next_edge_scroll(), None);
    }
}

#[test]
fn a_double_click_selects_a_word_or_a_whole_path() {
    let address = "https://example.com/a/rather/long/address?q=1";
    let mut transcript = with_answer(&format!("See (src/main.rs:7), then_this.\n{address} 日本語"));
    let screen = frame(&mut transcript);
    let mut now = Instant::now();
    let mut click_twice = |at: Position, pause: u64| {
        now += Duration::from_secs(10);
        point(&mut transcript, PRESS, at, now);
        assert_eq!(point(&mut transcript, RELEASE, at, now), None);
        now += Duration::from_millis(pause);
        point(&mut transcript, PRESS, at, now);
        point(&mut transcript, RELEASE, at, now)
    };
    for (clicked, word) in [
        ("ee", "See"),
        ("main", "src/main.rs:7"),
        ("this", "then_this"),
        ("example", address),
        ("q=1", address),
        ("本", "日本語"),
    ] {
        assert_eq!(click_twice(screen.find(clicked), 100).as_deref(), Some(word));
    }
    assert_eq!(click_twice(screen.find("◆"), 100), None);
    assert_eq!(click_twice(screen.find("main"), 900), None);
}
