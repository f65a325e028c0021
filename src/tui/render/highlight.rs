//! Syntax highlighting. It runs on its own thread, so code is first shown without colours and drawing never waits.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::mpsc;

use ratatui::style::Style;
use ratatui::text::Span;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};
use tokio::sync::Notify;

use super::theme;

const REMEMBERED_BLOCKS: usize = 512;
/// The length of the longest line that is highlighted. The syntax grammars are too slow on longer lines.
const MAX_LINE_LENGTH: usize = 1000;

/// The style for each scope prefix. A token gets the style of its innermost scope that has one of these prefixes.
const STYLES: [(&str, Style); 12] = [
    ("comment", theme::FAINT.italic()),
    ("string", Style::new().green()),
    ("constant", Style::new().red()),
    ("keyword.operator", theme::PLAIN),
    ("keyword", Style::new().magenta()),
    ("storage", Style::new().magenta()),
    ("entity.name", Style::new().blue()),
    ("support", Style::new().cyan()),
    ("variable.function", Style::new().blue()),
    ("markup.inserted", theme::GOOD),
    ("markup.deleted", theme::BAD),
    ("markup.heading", theme::STRONG),
];

#[derive(Clone, PartialEq)]
struct Code {
    language: String,
    text: String,
}

impl Code {
    /// Returns true if `longer` is the same code block after more text has streamed in.
    fn grew_into(&self, longer: &Self) -> bool {
        self.language == longer.language && longer.text.starts_with(&self.text)
    }
}

type Lines = Vec<Vec<Span<'static>>>;

struct Highlighter {
    requests: mpsc::Sender<Code>,
    results: mpsc::Receiver<(Code, Lines)>,
    known: VecDeque<(Code, Lines)>,
    epoch: u64,
}

thread_local! {
    static HIGHLIGHTER: RefCell<Option<Highlighter>> = const { RefCell::new(None) };
}
static PROGRESS: Notify = Notify::const_new();

/// Returns a number that changes whenever [`lines`] may return more colours than before.
pub fn epoch() -> u64 {
    HIGHLIGHTER.with_borrow(|highlighter| highlighter.as_ref().map_or(0, |highlighter| highlighter.epoch))
}

/// Waits until the highlighting thread has produced new colours. This function is safe to cancel.
pub async fn progress() {
    PROGRESS.notified().await;
    HIGHLIGHTER.with_borrow_mut(|highlighter| {
        let Some(Highlighter {
            results, known, epoch, ..
        }) = highlighter
        else {
            return;
        };
        for (code, lines) in results.try_iter() {
            known.retain(|(old, _)| !old.grew_into(&code));
            known.truncate(REMEMBERED_BLOCKS);
            known.push_front((code, lines));
        }
        *epoch += 1;
    });
}

/// Returns the lines of `text`, with the colours that are known so far. Missing colours are requested from the thread.
pub fn lines(language: &str, text: &str) -> Lines {
    let mut lines = Lines::new();
    if !language.is_empty() {
        let code = Code {
            language: language.to_owned(),
            text: text.to_owned(),
        };
        HIGHLIGHTER.with_borrow_mut(|highlighter| {
            let highlighter = highlighter.get_or_insert_with(Highlighter::start);
            let related = highlighter
                .known
                .iter()
                .filter(|(known, _)| known.grew_into(&code) || code.grew_into(known));
            let best = related.max_by_key(|(known, _)| known.text.len());
            if best.is_none_or(|(known, _)| known.text.len() < text.len()) {
                _ = highlighter.requests.send(code);
            }
            if let Some((known, coloured)) = best {
                let same = known.text.lines().zip(text.lines()).take_while(|(old, new)| old == new);
                lines = coloured[..same.count()].to_vec();
            }
        });
    }
    lines.extend(
        text.lines()
            .skip(lines.len())
            .map(|line| vec![Span::raw(line.to_owned())]),
    );
    lines
}

impl Highlighter {
    fn start() -> Self {
        let (requests, received) = mpsc::channel::<Code>();
        let (found, results) = mpsc::channel();
        std::thread::spawn(move || {
            let grammars = two_face::syntax::extra_newlines();
            let styles: Vec<_> = STYLES
                .iter()
                .filter_map(|(scope, style)| Some((Scope::new(scope).ok()?, *style)))
                .collect();
            while let Ok(first) = received.recv() {
                let mut batch = vec![first];
                for code in received.try_iter() {
                    batch.retain(|earlier| !earlier.grew_into(&code));
                    batch.push(code);
                }
                for code in batch {
                    let lines = colour(&code, &grammars, &styles);
                    _ = found.send((code, lines));
                }
                PROGRESS.notify_one();
            }
        });
        Self {
            requests,
            results,
            known: VecDeque::new(),
            epoch: 0,
        }
    }
}

fn colour(code: &Code, grammars: &SyntaxSet, styles: &[(Scope, Style)]) -> Lines {
    let grammar = grammars
        .find_syntax_by_token(&code.language)
        .unwrap_or(grammars.find_syntax_plain_text());
    let mut parser = ParseState::new(grammar);
    let mut scopes = ScopeStack::new();
    let mut colour_line = |line: &str| -> Option<Vec<Span<'static>>> {
        if line.len() > MAX_LINE_LENGTH {
            return None;
        }
        let source = format!("{line}\n");
        let operations = parser.parse_line(&source, grammars).ok()?;
        let mut spans = Vec::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, &source) {
            scopes.apply(operation).ok()?;
            let style = scopes
                .scopes
                .iter()
                .rev()
                .find_map(|scope| styles.iter().find(|(start, _)| start.is_prefix_of(*scope)));
            let text = line.get(range.start..range.end.min(line.len())).unwrap_or_default();
            if !text.is_empty() {
                spans.push(Span::styled(
                    text.to_owned(),
                    style.map_or(theme::PLAIN, |(_, style)| *style),
                ));
            }
        }
        Some(spans)
    };
    code.text
        .lines()
        .map(|line| colour_line(line).unwrap_or_else(|| vec![Span::raw(line.to_owned())]))
        .collect()
}
