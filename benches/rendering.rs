//! The cost of a chunk, of a frame and of `@`, as what is behind them grows tenfold.

use divan::Bencher;
use friday::model::ConversationId;
use friday::model::Entry;
use friday::model::EntryKind;
use friday::model::Page;
use friday::model::PageRange;
use friday::tui::files;
use friday::tui::transcript::Transcript;

const SCREEN: (usize, usize) = (120, 36);
/// Enough to pass over several of the places where text is cut into pieces.
const CHUNKS: usize = 1000;

fn main() {
    divan::main();
}

fn transcript(answers: impl Iterator<Item = String>) -> Transcript {
    let entries: Vec<_> = answers.zip(1..).map(|(text, seq)| Entry { seq, kind: EntryKind::Answer, text }).collect();
    let (conversation, last) = (ConversationId(1), entries.len() as u32);
    let mut transcript = Transcript::new(conversation, last);
    transcript.take_page(Page { conversation, range: PageRange::Latest, entries, last });
    transcript.view(SCREEN.0, SCREEN.1);
    transcript
}

/// Times [`CHUNKS`] chunks, with a frame after each, at the end of an answer of `kilobytes`.
fn stream(bencher: Bencher, opening: &str, chunk: &str, kilobytes: usize) {
    let answer = format!("{opening}{}", chunk.repeat(kilobytes * 1000 / chunk.len()));
    bencher.with_inputs(|| transcript([answer.clone()].into_iter())).bench_local_refs(|transcript| {
        for _ in 0..CHUNKS {
            transcript.append(1, chunk);
            divan::black_box(transcript.view(SCREEN.0, SCREEN.1));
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
    bencher.bench_local(|| transcript.view(SCREEN.0, SCREEN.1));
}

/// On a thread of its own in the terminal, so this delays the list and never a key.
#[divan::bench(sample_count = 30)]
fn file_query_among_100000(bencher: Bencher) {
    let project = tempfile::tempdir().unwrap();
    for index in 0..100_000 {
        let dir = project.path().join(format!("src/module_{}", index / 100));
        std::fs::create_dir_all(&dir)
            .and_then(|()| std::fs::write(dir.join(format!("handler_{index}.rs")), ""))
            .unwrap();
    }
    let mut search = files::search(project.path().to_owned());
    let mut answer = |query: &str| {
        search.ask(query.to_owned());
        while futures::executor::block_on(search.results()).query != query {}
    };
    // The walk goes on between answers until it is done.
    (0..200).for_each(|round| answer(&round.to_string()));
    let mut queries = ["mod", "modhand", "h999"].into_iter().cycle();
    bencher.bench_local(|| answer(queries.next().unwrap()));
}
