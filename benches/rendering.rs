//! Measures the cost of a streamed chunk, a frame and an `@` search as their input grows tenfold. It also measures the
//! overview.

use divan::Bencher;
use friday::config::Keymap;
use friday::model::{ConversationId, ConversationState, Entry, EntryKind, Page, ProjectId, Spend, Summary};
use friday::tui::{Overview, TranscriptView, search_files};
use friday::util::time::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

const SCREEN: (usize, usize) = (120, 36);
/// The number of chunks to time. It is large enough to cross several of the places where text is cut into pieces.
const CHUNKS: usize = 1000;

fn main() {
    divan::main();
}

fn transcript(answers: impl Iterator<Item = String>) -> TranscriptView {
    let entries: Vec<_> = answers
        .zip(1..)
        .map(|(text, seq)| Entry {
            seq,
            kind: EntryKind::Answer,
            text,
        })
        .collect();
    let mut transcript = TranscriptView::new(entries.len() as u32);
    load(&mut transcript, entries);
    transcript.view(SCREEN.0, SCREEN.1);
    transcript.after_draw();
    transcript
}

fn load(transcript: &mut TranscriptView, entries: Vec<Entry>) {
    let range = transcript.take_page_request().unwrap();
    transcript.add_page(&Page {
        conversation: ConversationId(1),
        range,
        last: entries.len() as u32,
        entries,
    });
}

/// Times [`CHUNKS`] chunks, with a frame after each, at the end of an answer of `kilobytes`.
fn stream(bencher: Bencher, opening: &str, chunk: &str, kilobytes: usize) {
    let answer = format!("{opening}{}", chunk.repeat(kilobytes * 1000 / chunk.len()));
    bencher
        .with_inputs(|| transcript([answer.clone()].into_iter()))
        .bench_local_refs(|transcript| {
            for _ in 0..CHUNKS {
                transcript.append(1, chunk);
                divan::black_box(transcript.view(SCREEN.0, SCREEN.1));
                transcript.after_draw();
            }
        });
}

#[divan::bench(args = [100, 1000], sample_count = 11)]
fn thousand_chunks_in_one_paragraph(bencher: Bencher, kilobytes: usize) {
    stream(bencher, "", "some **bold** words ", kilobytes);
}

#[divan::bench(args = [100, 1000], sample_count = 11)]
fn thousand_chunks_in_one_code_block(bencher: Bencher, kilobytes: usize) {
    stream(bencher, "```\n", "let answer = 6 * 7;\n", kilobytes);
}

#[divan::bench(args = [10_000, 100_000])]
fn frame(bencher: Bencher, entries: usize) {
    let mut transcript = transcript((0..entries).map(|_| "An answer with **bold** text.\n\n- one\n- two".to_owned()));
    bencher.bench_local(|| {
        divan::black_box(transcript.view(SCREEN.0, SCREEN.1));
        transcript.after_draw();
    });
}

fn summary(id: i64) -> Summary {
    let states = [
        ConversationState::Waiting,
        ConversationState::Working,
        ConversationState::Idle,
    ];
    Summary {
        jobs: 0,
        timers: 0,
        paused_timers: 0,
        is_running_shell: false,
        is_running_critique: false,
        id: ConversationId(id),
        project: ProjectId(format!("/home/someone/repos/project-{}", id % 25).into()).into(),
        position: id,
        title: Some(format!(
            "Make the import of file number {id} faster, and keep its tests green"
        )),
        branch: Some(format!("feature/import-{id}")),
        worktree_of: None,
        worktree_root: None,
        agent: "agent".to_owned(),
        state: states[id as usize % states.len()],
        since: Timestamp::now(),
        activity: "Edit src/import/reader.rs".to_owned(),
        unseen: None,
        last: 0,
        imported: 0,
        queued: 0,
        unsent_comments: 0,
        pause: None,
        check_loop: None,
        failed_prompt: None,
        meters: Vec::new(),
        spend: Spend {
            tokens: 1000,
            window: 200_000,
            is_limit_known: true,
            cost: 1.25,
            currency: "USD".to_owned(),
        },
        is_current: false,
        is_asleep: false,
        is_aside: false,
        is_task: false,
        is_offline: false,
        is_mirrored: false,
    }
}

/// Times what the overview does when a summary changes: it sorts the rows again, and draws them with the preview.
#[divan::bench]
fn overview_of_100_conversations(bencher: Bencher) {
    let open: Vec<_> = (1..=100).map(summary).collect();
    let keymap = Keymap::default();
    let mut overview = Overview::new(&open);
    let answer = |seq| Entry {
        seq,
        kind: EntryKind::Answer,
        text: "An answer with **bold** text.".to_owned(),
    };
    load(
        overview.pane_mut().unwrap().transcript_mut(),
        (1..=100).map(answer).collect(),
    );
    let mut buffer = Buffer::empty(Rect::new(0, 0, 200, 110));
    bencher.bench_local(|| {
        overview.update(&open);
        overview.draw(buffer.area, &mut buffer, &keymap, &open, None)
    });
}

/// Times the file search for `@`. The terminal runs it on its own thread, so it can delay the list but never a key.
#[divan::bench(sample_count = 30)]
fn file_query_among_100000(bencher: Bencher) {
    let project = tempfile::tempdir().unwrap();
    for index in 0..100_000 {
        let dir = project.path().join(format!("src/module_{}", index / 100));
        std::fs::create_dir_all(&dir)
            .and_then(|()| std::fs::write(dir.join(format!("handler_{index}.rs")), ""))
            .unwrap();
    }
    let mut search = search_files(project.path().to_owned());
    let mut answer = |query: &str| {
        search.ask(query.to_owned());
        while futures::executor::block_on(search.results()).query != query {}
    };
    // The walk goes on between answers until it is done.
    for round in 0..200 {
        answer(&round.to_string());
    }
    let mut queries = ["mod", "modhand", "h999"].into_iter().cycle();
    bencher.bench_local(|| answer(queries.next().unwrap()));
}
