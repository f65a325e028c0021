use std::ops::Range;

use super::transcript::TranscriptView;
use crate::model::{ConversationId, Entry, EntryKind, Level, Page, PageRange, Seq};
use crate::tui::render::Row;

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
    assert_eq!(text(&mut transcript), "  answer 1│ Alive!");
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
    assert_eq!(text(&mut transcript), "  answer 1 once");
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
