//! Every question that can be asked of the database.

use crate::model::ConversationId;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::Grant;
use crate::model::KnownProject;
use crate::model::Page;
use crate::model::PageRange;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::Prompt;
use crate::model::PromptId;
use crate::model::RecentProject;
use crate::model::Record;
use crate::model::Seq;
use crate::model::StoredConversation;
use crate::model::Usage;
use crate::util::time::Timestamp;
use rusqlite::Connection;
use rusqlite::OptionalExtension;
use rusqlite::Params;
use rusqlite::Result;
use rusqlite::Row;

use super::Json;
use super::Seat;
use super::StateKey;

/// A page ends at whichever of these comes first, and has at least one entry.
const PAGE_ENTRIES: usize = 80;
const PAGE_BYTES: usize = 128 << 10;
const HISTORY_PROMPTS: usize = 500;
const HISTORY_BYTES: usize = 2 << 20;

const FORWARDS: &str = "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND seq >= ?2 ORDER BY seq";

pub struct Database {
    pub(super) connection: Connection,
}

impl Database {
    pub(super) fn rows<T>(&self, sql: &str, params: impl Params, map: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_map(params, map)?.collect()
    }

    pub(super) fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()
    }

    /// Rows until there are `most`, or their `size` adds up to `bytes`.
    fn some_rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        (most, bytes): (usize, usize),
        map: impl FnMut(&Row) -> Result<T>,
        size: impl Fn(&T) -> usize,
    ) -> Result<Vec<T>> {
        let (mut taken, mut total) = (Vec::new(), 0);
        for row in self.connection.prepare_cached(sql)?.query_map(params, map)?.take(most) {
            let row = row?;
            total += size(&row);
            taken.push(row);
            if total >= bytes {
                break;
            }
        }
        Ok(taken)
    }

    pub fn mark(&self, mark: StateKey) -> Result<Option<String>> {
        self.value("SELECT value FROM marks WHERE name = ?1", [mark.name()])
    }

    /// Every known project; the open ones come in the order of their tabs.
    pub fn projects(&self) -> Result<Vec<(KnownProject, Option<Seat>)>> {
        let sql = "SELECT path, shown, uses, last_used, preferences, tab, conversation FROM projects ORDER BY tab";
        self.rows(sql, [], |row| {
            let known = KnownProject {
                project: Project { id: ProjectId(row.get(0)?), shown: row.get(1)? },
                usage: Usage { times: row.get(2)?, last: Timestamp(row.get(3)?) },
                preferences: row.get::<_, Json<_>>(4)?.0,
            };
            let seat = Option::zip(row.get(5)?, row.get(6)?);
            Ok((known, seat.map(|(order, id)| Seat { order, conversation: ConversationId(id) })))
        })
    }

    pub fn recent(&self) -> Result<Vec<RecentProject>> {
        Ok(self.projects()?.iter().filter_map(|(known, _)| known.recent()).collect())
    }

    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.rows("SELECT dir, recursive FROM trust", [], |row| {
            Ok(Grant { dir: row.get::<_, String>(0)?.into(), recursive: row.get(1)? })
        })
    }

    pub fn draft(&self, project: &ProjectId) -> Result<String> {
        Ok(self.value("SELECT draft FROM projects WHERE path = ?1", [&project.0])?.unwrap_or_default())
    }

    /// The project's latest prompts, newest first.
    pub fn history(&self, project: &ProjectId) -> Result<Vec<String>> {
        let sql = "SELECT text FROM prompts WHERE project = ?1 ORDER BY position DESC";
        self.some_rows(sql, [&project.0], (HISTORY_PROMPTS, HISTORY_BYTES), |row| row.get(0), String::len)
    }

    pub fn has_prompt(&self, id: PromptId) -> Result<bool> {
        Ok(self.value::<i64>("SELECT id FROM prompts WHERE id = ?1", [id.0])?.is_some())
    }

    pub fn queue(&self, id: ConversationId) -> Result<Vec<Prompt>> {
        let sql = "SELECT id, text, origin FROM prompts WHERE conversation = ?1 AND queued ORDER BY position";
        self.rows(sql, [id.0], |row| {
            Ok(Prompt { id: PromptId(row.get(0)?), text: row.get(1)?, origin: row.get::<_, Json<_>>(2)?.0, held: true })
        })
    }

    pub fn conversation(&self, id: ConversationId) -> Result<StoredConversation> {
        let record = self.value::<Json<Record>>("SELECT record FROM conversations WHERE id = ?1", [id.0])?;
        let record = record.map(|json| json.0).unwrap_or_default();
        let sql = "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND seq > ?2";
        let mut tools = self.rows(sql, (id.0, record.turn_start.unwrap_or(Seq::MAX)), entry)?;
        tools.retain(|entry| matches!(entry.kind, EntryKind::Tool(_)));
        Ok(StoredConversation { id, record, last: self.last(id)?, queue: self.queue(id)?, tools })
    }

    fn last(&self, id: ConversationId) -> Result<Seq> {
        let sql = "SELECT seq FROM entries WHERE conversation = ?1 ORDER BY seq DESC LIMIT 1";
        Ok(self.value(sql, [id.0])?.unwrap_or_default())
    }

    pub fn page(&self, conversation: ConversationId, range: PageRange) -> Result<Page> {
        const BACKWARDS: &str =
            "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND seq < ?2 ORDER BY seq DESC";
        let (sql, seq) = match range {
            PageRange::Latest => (BACKWARDS, Seq::MAX),
            PageRange::Before(seq) => (BACKWARDS, seq),
            PageRange::From(seq) => (FORWARDS, seq),
        };
        let mut entries =
            self.some_rows(sql, (conversation.0, seq), (PAGE_ENTRIES, PAGE_BYTES), entry, Entry::bytes)?;
        entries.sort_by_key(|entry| entry.seq);
        self.add_streamed(conversation, &mut entries)?;
        Ok(Page { conversation, range, entries, last: self.last(conversation)? })
    }

    pub fn last_answer(&self, conversation: ConversationId) -> Result<Option<String>> {
        let sql = "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND kind = ?2 ORDER BY seq DESC LIMIT 1";
        let mut newest = self.rows(sql, (conversation.0, Json(EntryKind::Answer)), entry)?;
        self.add_streamed(conversation, &mut newest)?;
        Ok(newest.pop().map(|entry| entry.text))
    }

    /// Up to `most` entries, whatever their size.
    pub fn entries(&self, conversation: ConversationId, from: Seq, most: usize) -> Result<Vec<Entry>> {
        let mut entries = self.some_rows(FORWARDS, (conversation.0, from), (most, usize::MAX), entry, Entry::bytes)?;
        self.add_streamed(conversation, &mut entries)?;
        Ok(entries)
    }

    /// Only the newest entry can still be streaming.
    fn add_streamed(&self, conversation: ConversationId, entries: &mut [Entry]) -> Result<()> {
        if let Some(entry) = entries.last_mut() {
            let sql = "SELECT text FROM chunks WHERE conversation = ?1 AND seq = ?2 ORDER BY id";
            entry.text.extend(self.rows(sql, (conversation.0, entry.seq), |row| row.get::<_, String>(0))?);
        }
        Ok(())
    }
}

fn entry(row: &Row) -> Result<Entry> {
    Ok(Entry { seq: row.get(0)?, text: row.get(1)?, kind: row.get::<_, Json<_>>(2)?.0 })
}
