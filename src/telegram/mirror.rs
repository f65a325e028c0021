//! Showing conversations on the phone.
//!
//! Events only say that a conversation changed; what to send is read from the transcript, from a
//! stored cursor on. Catching up after a crash is therefore the same as keeping up.

use crate::model::ConversationId;
use crate::model::Ending;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::Origin;
use crate::model::Progress;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::PromptSource;
use crate::model::Seq;
use crate::model::Tab;
use crate::util::text::excerpt;
use crate::util::text::head_and_tail;
use std::collections::HashMap;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde::Serialize;
use tokio::time::Instant;
use tokio::time::sleep;
use tokio::time::sleep_until;

use super::Bridge;
use super::message::Content;
use super::message::OutgoingMessage;
use super::render::Style;
use super::render::Text;
use crate::protocol::Event;
use crate::protocol::Snapshot;
use crate::store::telegram::Change;

/// More text for a message that exists can wait: Telegram takes an edit a second at most.
const STREAM_PACE: Duration = Duration::from_millis(300);
const BURST_PAUSE: Duration = Duration::from_millis(10);
/// A passage is the run of entries that one growing text shows. This bounds the work of redoing it.
const PASSAGE_ENTRIES: usize = 30;
/// A passage with more text than this comes as a file, after its start.
const PASSAGE_BYTES: usize = 12_000;

/// Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cursor {
    project: Project,
    /// The first entry of the passage that may still grow.
    start: Seq,
    /// Who began the turn that the passage belongs to.
    origin: Origin,
    /// How many messages the passage has had.
    parts: usize,
}

struct Mirror<'a> {
    bridge: &'a Bridge,
    cursors: HashMap<ConversationId, Cursor>,
    stale: HashSet<ConversationId>,
}

impl Bridge {
    /// Returns when the core says goodbye.
    pub(super) async fn mirror(&self) -> Result<()> {
        let cursors: HashMap<_, _> = self.store.read(|db| db.cursors())?.into_iter().collect();
        let mut mirror = Mirror { bridge: self, stale: cursors.keys().copied().collect(), cursors };
        let (mut is_greeted, mut due, mut done) = (false, None, Instant::now());
        loop {
            let events = tokio::select! {
                events = self.client.events() => events,
                () = sleep_until(due.unwrap_or(done)), if due.is_some() => Vec::new(),
            };
            let is_only_text = !events.is_empty() && events.iter().all(|event| matches!(event, Event::Append { .. }));
            let news: Vec<_> = events.into_iter().filter_map(|event| mirror.note(event)).collect();
            due = Some(done + STREAM_PACE).filter(|due| is_only_text && *due > Instant::now());
            if due.is_none() {
                mirror.catch_up().await;
                done = Instant::now();
            }
            for event in news {
                match event {
                    Event::Snapshot(snapshot) if !std::mem::replace(&mut is_greeted, true) => self.greet(&snapshot),
                    Event::Active { project, by_you: false } => {
                        let shown = self.hub.known_project(&project);
                        self.announce(&format!("Switched to {shown}."), Some(&project));
                    }
                    Event::Closed { reason: Some(reason), .. } => self.announce(&reason, None),
                    Event::Notice { project, text } => self.announce(&text, Some(&project)),
                    Event::Bye(_) => return Ok(()),
                    _ => {}
                }
            }
            sleep(BURST_PAUSE).await;
        }
    }

    fn greet(&self, snapshot: &Snapshot) {
        snapshot.losses.iter().for_each(|loss| self.announce(&loss.text, None));
        self.announce(&snapshot.greeting, Some(&snapshot.active));
    }

    pub(super) fn announce(&self, text: &str, project: Option<&ProjectId>) {
        self.post(&self.hub.allowed_users(), &OutgoingMessage { project, ..OutgoingMessage::new(self.words(text)) });
    }
}

impl Mirror<'_> {
    /// Notes what changed, and hands back the events that have something of their own to say.
    fn note(&mut self, event: Event) -> Option<Event> {
        match &event {
            Event::Snapshot(snapshot) => {
                snapshot.tabs.iter().for_each(|tab| self.track(tab));
                self.stale.extend(self.cursors.keys());
            }
            Event::Tab(tab) => self.track(tab),
            Event::Entry { conversation, .. } | Event::Append { conversation, .. } => {
                _ = self.stale.insert(*conversation)
            }
            _ => {}
        }
        (!event.is_streamed()).then_some(event)
    }

    fn track(&mut self, tab: &Tab) {
        self.stale.insert(tab.conversation);
        self.cursors.entry(tab.conversation).or_insert_with(|| {
            let cursor =
                Cursor { project: tab.project.clone(), start: tab.last + 1, origin: Origin::Terminal, parts: 0 };
            self.bridge.queue(vec![Change::Cursor(tab.conversation, Some(cursor.clone()))]);
            cursor
        });
    }

    async fn catch_up(&mut self) {
        let bridge = self.bridge;
        let is_closed =
            |id: &ConversationId, cursor: &Cursor| bridge.hub.conversation_of(&cursor.project.id) != Some(*id);
        self.stale.extend(self.cursors.iter().filter(|(id, cursor)| is_closed(id, cursor)).map(|(id, _)| *id));
        for id in std::mem::take(&mut self.stale) {
            let Some(cursor) = self.cursors.get_mut(&id) else { continue };
            let is_closed = is_closed(&id, cursor);
            if !is_closed {
                cursor.start = cursor.start.max(bridge.hub.imported_until(&cursor.project.id) + 1);
            }
            loop {
                let entries =
                    bridge.retry(|store| store.read(|db| db.entries(id, cursor.start, PASSAGE_ENTRIES + 1))).await;
                if entries.is_empty() || !bridge.show_passage(id, cursor, &entries, is_closed) {
                    break;
                }
            }
            match bridge.hub.tab(&cursor.project.id).filter(|_| !is_closed) {
                Some(tab) => bridge.show_questions(&tab, bridge.shows(cursor)),
                None => {
                    self.cursors.remove(&id);
                    bridge.queue(vec![Change::Cursor(id, None)]);
                }
            }
        }
    }
}

impl Bridge {
    fn shows(&self, cursor: &Cursor) -> bool {
        cursor.origin == Origin::Telegram || self.hub.mirrors(&cursor.project.id)
    }

    /// Writes the passage at the start of `entries`. Returns whether it is complete, and the cursor past it.
    fn show_passage(&self, id: ConversationId, cursor: &mut Cursor, entries: &[Entry], is_closed: bool) -> bool {
        let end = passage_end(entries).or(is_closed.then_some(entries.len()));
        let passage = &entries[..end.unwrap_or(entries.len())];
        if let EntryKind::Prompt { origin, .. } = passage[0].kind {
            cursor.origin = origin;
        }
        let (chats, project) = (self.hub.allowed_users(), cursor.project.clone());
        let outgoing = |key: String, text| {
            OutgoingMessage { key, text, conversation: Some(id), ..OutgoingMessage::default() }.about(&project)
        };
        let mut changes = Vec::new();
        // Why an agent could not start is said outside any turn, and matters to whoever is waiting for it.
        if self.shows(cursor) || self.is_awaited(&project.id) && matches!(passage[0].kind, EntryKind::Notice(_)) {
            let (text, is_cut) = compose(passage, chats.len() > 1);
            let outgoing = outgoing(format!("{id}/{}", cursor.start), text);
            let mut parts = outgoing.text.split(outgoing.heading);
            // More text can change how earlier text parses, and so leave a message with nothing to show.
            parts.resize(parts.len().max(cursor.parts), "…".to_owned());
            cursor.parts = parts.len();
            let numbered = parts.into_iter().enumerate();
            let mut messages: Vec<_> = numbered
                .map(|(index, html)| (format!("{}/{index}", outgoing.key), Content { html, ..Content::default() }))
                .collect();
            if is_cut && end.is_some() {
                let whole: Vec<_> = passage
                    .iter()
                    .filter(|entry| entry.kind != EntryKind::Thought)
                    .map(|entry| entry.text.as_str())
                    .collect();
                messages
                    .push((format!("{}/file", outgoing.key), outgoing.file("answer.md", whole.join("\n\n").trim())));
            }
            changes = outgoing.changes(&chats, &messages);
        }
        match passage.last().filter(|_| end.is_some()).map(|entry| (&entry.kind, entry)) {
            Some((EntryKind::Decision(question), entry)) => {
                changes.extend(self.settle_question(*question, &entry.text))
            }
            Some((EntryKind::End(ending), entry)) => {
                let is_unwatched = self.hub.tab(&project.id).is_some_and(|tab| tab.unseen.is_some());
                let is_loud = (is_unwatched || cursor.origin == Origin::Telegram) && *ending != Ending::Cancelled;
                if is_loud || !self.shows(cursor) {
                    let outgoing = OutgoingMessage {
                        is_loud,
                        ..outgoing(format!("{id}/{}/end", entry.seq), self.words(outcome(*ending)))
                    };
                    changes.extend(outgoing.changes(&chats, &outgoing.messages()));
                }
                cursor.origin = Origin::Terminal;
            }
            _ => {}
        }
        if let Some(end) = end {
            (cursor.start, cursor.parts) = (cursor.start + end as Seq, 0);
        }
        changes.push(Change::Cursor(id, Some(cursor.clone())));
        self.queue(changes);
        end.is_some()
    }

    fn is_awaited(&self, project: &ProjectId) -> bool {
        self.typing.borrow().iter().any(|(_, awaited)| awaited == project)
    }
}

/// How many entries the first passage has, once that is settled. A decision ends one, so that what
/// follows an approval is shown below it.
fn passage_end(entries: &[Entry]) -> Option<usize> {
    entries.iter().enumerate().find_map(|(index, entry)| match entry.kind {
        _ if index == PASSAGE_ENTRIES => Some(index),
        EntryKind::Prompt { .. } if index > 0 => Some(index),
        EntryKind::Notice(_) if index == 0 => Some(1),
        EntryKind::Decision(_) | EntryKind::End(_) => Some(index + 1),
        _ => None,
    })
}

/// The passage's text, and whether it had to be cut.
fn compose(passage: &[Entry], has_other_readers: bool) -> (Text, bool) {
    let (mut text, mut room, mut after_tool) = (Text::default(), PASSAGE_BYTES, false);
    // A call that was asked about has a message of its own, which must not wait behind a line for it.
    let is_decided = passage.last().is_some_and(|entry| matches!(entry.kind, EntryKind::Decision(_)));
    let asked =
        passage.iter().rfind(|entry| is_decided && matches!(entry.kind, EntryKind::Tool(_))).map(|entry| entry.seq);
    for entry in passage {
        let shown = &entry.text[..entry.text.floor_char_boundary(room)];
        match &entry.kind {
            EntryKind::Prompt { cause: PromptSource::User(_), origin }
                if *origin != Origin::Telegram || has_other_readers =>
            {
                text.push(Style::quote(), &head_and_tail(&entry.text, 1000));
                continue;
            }
            EntryKind::Tool(tool) if tool.progress == Progress::Pending || Some(entry.seq) == asked => continue,
            EntryKind::Tool(tool) => {
                let mark = if tool.progress == Progress::Failed { "✗ " } else { "▸ " };
                text.gap(if after_tool { 1 } else { 2 })
                    .plain(mark)
                    .push(Style::code(), &excerpt(&tool.headline(&entry.text), 100));
                after_tool = true;
                continue;
            }
            EntryKind::Answer => _ = text.markdown(shown),
            EntryKind::Notice(_) | EntryKind::End(_) if !shown.is_empty() => _ = text.gap(2).words(shown, &[]),
            _ => continue,
        }
        if shown.len() < entry.text.len() {
            text.gap(2).push(Style::italic(), "… This is long, so all of it comes as a file.");
            return (text, true);
        }
        (room, after_tool) = (room - shown.len(), false);
    }
    (text, false)
}

fn outcome(ending: Ending) -> &'static str {
    match ending {
        Ending::Done => "✓ finished",
        Ending::Cancelled => "✗ finished: cancelled",
        Ending::Interrupted => "✗ finished: interrupted",
        Ending::Failed => "✗ finished: failed",
    }
}
