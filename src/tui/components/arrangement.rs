//! Groups related transcript entries for display. Consecutive reads and searches share one line. A subagent's tool
//! calls are shown under the subagent. The user's decision on an approval is shown beside the tool call. Calls that
//! take one row each are listed without gaps.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use crate::model::{Entry, EntryKind, Progress, PromptSource, Seq, ToolCall, Verb};
use crate::tui::render::call::Fold;
use crate::tui::render::call::Titled;
use crate::tui::render::entry::Look;
use crate::tui::render::{Block, Document, Section, call, entry};
use crate::util::text::excerpt;

/// How many entries above an approval decision are searched to find the tool call that was approved or refused.
const DECISION_REACH: usize = 20;

pub struct ShownEntry {
    pub entry: Entry,
    /// A number that changes when the entry changes, to show that its rendered document must be rebuilt. The number
    /// stays the same if the document was updated together with the entry.
    pub version: u64,
    /// A hash of everything that the block's document was built from.
    pub made_from: u64,
    pub shape: Shape,
}

/// The kind of a block, which decides whether a gap separates it from the next block.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shape {
    #[default]
    Invisible,
    /// A tool call or a thought that takes a single row. The next call or thought follows it without a gap.
    Step,
    Text,
}

#[derive(Clone, Copy, Hash)]
enum Gap {
    Blank,
    None,
}

enum Part {
    Alone(Look),
    /// The entry is not drawn separately, because another block or the open question already shows it.
    Hidden,
    /// The block is the first of several consecutive reads and searches. It also shows the others, which are the blocks
    /// at these indices.
    Lookups(Vec<usize>),
    /// The block is a subagent. It also shows the subagent's tool calls, which are the blocks at these indices.
    Subagent(Vec<usize>),
    /// The block is a tool call. It also shows the user's decision on that call, which is the block at this index.
    Decided(usize),
}

type Blocks = VecDeque<Block<ShownEntry>>;

/// Builds the rendered document of each block whose document is missing or outdated. `asked` is the tool call that the
/// open question is about.
///
/// `selected` holds the keys of the blocks that the user is selecting with the mouse. If such a block is a tool call or
/// a command, the block keeps its old document. Otherwise new output would replace the selected rows.
pub fn arrange(blocks: &mut Blocks, fold: Fold, asked: Option<Seq>, selected: Option<RangeInclusive<u64>>) {
    let mut above = Shape::Text;
    for (index, part) in parts(blocks, fold, asked).iter().enumerate() {
        let Block { key, source, .. } = &blocks[index];
        let kind = &source.entry.kind;
        let is_frozen = replaces_its_rows(kind) && selected.as_ref().is_some_and(|keys| keys.contains(key));
        let is_step = matches!(kind, EntryKind::Tool(_) | EntryKind::Thought);
        let gap = if matches!(kind, EntryKind::Decision(_)) || (is_step && above == Shape::Step) {
            Gap::None
        } else {
            Gap::Blank
        };
        let made_from = fingerprint(blocks, index, part, fold, gap);
        if source.made_from == 0 || (source.made_from != made_from && !is_frozen) {
            let sections = sections(blocks, index, part, fold);
            let block = &mut blocks[index];
            block.source.shape = match &sections[..] {
                [] => Shape::Invisible,
                [only] if is_step && only.is_one_row() => Shape::Step,
                _ => Shape::Text,
            };
            block.document = document(gap, sections);
            block.source.made_from = made_from;
        }
        if blocks[index].source.shape != Shape::Invisible {
            above = blocks[index].source.shape;
        }
    }
}

/// Returns true if a change to such an entry can replace rows that are already shown, instead of adding rows.
pub fn replaces_its_rows(kind: &EntryKind) -> bool {
    matches!(kind, EntryKind::Tool(_) | EntryKind::Shell(_))
}

fn document(gap: Gap, mut sections: Vec<Section>) -> Document {
    if !sections.is_empty() {
        // If there is no gap, insert an empty section instead. The other sections then keep their indices when a gap is
        // added or removed, so the scroll position and the selection stay valid.
        let first = match gap {
            Gap::Blank => Section::blank(),
            Gap::None => Section::empty(),
        };
        sections.insert(0, first);
    }
    Document::new(sections)
}

/// Returns true if some of the entry's text may be hidden until the user unfolds the details.
pub fn may_be_folded(entry: &Entry) -> bool {
    match &entry.kind {
        EntryKind::Thought => true,
        EntryKind::Tool(tool) => is_lookup(tool) || tool.parent.is_some(),
        _ => false,
    }
}

fn is_lookup(tool: &ToolCall) -> bool {
    matches!(tool.verb, Verb::Read | Verb::Search) && tool.progress != Progress::Failed
}

fn parts(blocks: &Blocks, fold: Fold, asked: Option<Seq>) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut look = Look { fold, is_dimmed: false };
    let mut calls = HashMap::new();
    let mut first_lookup = None;
    for (index, block) in blocks.iter().enumerate() {
        let entry = &block.source.entry;
        let mut part = Part::Alone(look);
        let run = first_lookup.take();
        match &entry.kind {
            EntryKind::Prompt { cause, .. } => look.is_dimmed = *cause == PromptSource::Priming,
            EntryKind::End(_) => look.is_dimmed = false,
            EntryKind::Tool(tool) => {
                calls.insert(entry.seq, index);
                let parent = tool
                    .parent
                    .and_then(|parent| calls.get(&parent))
                    .filter(|parent| **parent != index);
                if asked == Some(entry.seq) {
                    part = Part::Hidden;
                } else if let Some(parent) = parent {
                    // If a subagent starts another subagent, the tool calls of both are shown under the outer subagent.
                    let leader = *parent;
                    calls.insert(entry.seq, leader);
                    part = join(&mut parts[leader], index, Part::Subagent).unwrap_or(part);
                } else if is_lookup(tool) && fold == Fold::Folded {
                    first_lookup = run.or(Some(index));
                    part = run
                        .and_then(|first| join(&mut parts[first], index, Part::Lookups))
                        .unwrap_or(part);
                }
            }
            EntryKind::Decision(_) => {
                let mut above = (index.saturating_sub(DECISION_REACH)..index).rev();
                let is_about =
                    |call: &usize| matches!(parts[*call], Part::Alone(_)) && verdict(blocks, *call, index).is_some();
                if let Some(call) = above.find(is_about) {
                    parts[call] = Part::Decided(index);
                    part = Part::Hidden;
                }
            }
            _ => {}
        }
        parts.push(part);
    }
    parts
}

/// Adds the block at index `follower` to the group that `leader` starts. Returns how the follower is shown, or `None`
/// if the leader is hidden.
fn join(leader: &mut Part, follower: usize, group: fn(Vec<usize>) -> Part) -> Option<Part> {
    match leader {
        Part::Hidden => return None,
        Part::Lookups(followers) | Part::Subagent(followers) => followers.push(follower),
        Part::Alone(_) | Part::Decided(_) => *leader = group(vec![follower]),
    }
    Some(Part::Hidden)
}

fn titled(blocks: &Blocks, index: usize) -> Option<Titled<'_>> {
    match &blocks[index].source.entry {
        Entry {
            kind: EntryKind::Tool(tool),
            text,
            ..
        } => Some((text, tool)),
        _ => None,
    }
}

/// Returns the user's answer from the block at index `decision`, if that answer is about the tool call at index `call`.
fn verdict(blocks: &Blocks, call: usize, decision: usize) -> Option<&str> {
    let (title, tool) = titled(blocks, call)?;
    let (asked, verdict) = blocks[decision].source.entry.text.rsplit_once(" → ")?;
    // An approval may say "Write", but after the user refuses, the agent may report the same call as an edit. The two
    // headlines then differ, so a decision also matches if it names the file that the call changes.
    let is_same_file = tool.verb.changes_files() && asked == format!("Write {}", tool.object(title));
    (is_same_file || asked == excerpt(&tool.headline(title), 200)).then_some(verdict)
}

fn fingerprint(blocks: &Blocks, index: usize, part: &Part, fold: Fold, gap: Gap) -> u64 {
    let mut hasher = DefaultHasher::new();
    (std::mem::discriminant(part), fold, gap, blocks[index].source.version).hash(&mut hasher);
    match part {
        Part::Alone(look) => look.hash(&mut hasher),
        Part::Lookups(others) | Part::Subagent(others) => {
            for other in others {
                blocks[*other].source.version.hash(&mut hasher);
            }
        }
        Part::Hidden | Part::Decided(_) => {}
    }
    hasher.finish()
}

fn sections(blocks: &Blocks, index: usize, part: &Part, fold: Fold) -> Vec<Section> {
    let calls = |indices: &[usize]| -> Vec<_> { indices.iter().filter_map(|index| titled(blocks, *index)).collect() };
    match (part, titled(blocks, index)) {
        (Part::Alone(look), _) => entry::sections(&blocks[index].source.entry, *look),
        (Part::Lookups(others), Some(first)) => call::lookups(&[vec![first], calls(others)].concat()),
        (Part::Subagent(others), Some(agent)) => call::subagent(agent, &calls(others), fold),
        (Part::Decided(decision), Some((title, tool))) => {
            call::sections(title, tool, verdict(blocks, index, *decision), fold)
        }
        _ => Vec::new(),
    }
}
