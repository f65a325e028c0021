use tempfile::TempDir;

use super::*;
use crate::store::{Store, Write};

const CHAT: i64 = 1;
const IN_TOPIC: Landing = Landing {
    thread: Some(5),
    is_in_own_topic: true,
    moves: 0,
};

struct Outbox {
    store: Store,
    _dir: TempDir,
}

impl Outbox {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("friday.db")).unwrap();
        Self { store, _dir: dir }
    }

    async fn write(&self, write: TelegramWrite) {
        self.store.commit(vec![Write::Telegram(write)]).await.unwrap();
    }

    async fn find(&self, query: MessageQuery) -> Option<OutboxRow> {
        self.store.read(move |db| message(db, CHAT, query)).await.unwrap()
    }

    async fn post(&self, key: &str, html: &str) -> OutboxRow {
        self.write(TelegramWrite::Post(MessageRow {
            chat: CHAT,
            key: key.to_owned(),
            project: Some(ProjectId("/p".into())),
            conversation: None,
            urgency: Urgency::InOrder,
            json: json!({"html": html}).to_string(),
        }))
        .await;
        self.find(MessageQuery::Key(key.to_owned())).await.unwrap()
    }

    async fn deliver(&self, row: &OutboxRow, telegram_id: i64) {
        self.write(TelegramWrite::Delivered {
            id: row.id,
            version: row.version,
            telegram_id: Some(telegram_id),
            at: Timestamp::now(),
        })
        .await;
        self.write(TelegramWrite::Landed(row.id, IN_TOPIC)).await;
    }

    async fn remove(&self, key: &str) {
        let key = key.to_owned();
        self.write(TelegramWrite::Remove { chat: CHAT, key }).await;
    }
}

#[tokio::test]
async fn an_edit_keeps_the_landing_and_the_same_text_is_no_edit() {
    let outbox = Outbox::new();
    let text = "é \"a\"\n\u{1}\\";
    outbox.deliver(&outbox.post("a", text).await, 10).await;
    outbox.post("a", text).await;
    assert!(outbox.find(MessageQuery::NextDue).await.is_none());
    outbox.post("a", "more").await;
    let edit = outbox.find(MessageQuery::NextDue).await.unwrap();
    assert!(edit.message.json.contains("more"));
    assert_eq!(edit.landing, Some(IN_TOPIC));
}

#[tokio::test]
async fn a_removed_message_is_never_sent_and_is_deleted_if_it_was_on_its_way() {
    let outbox = Outbox::new();
    let on_its_way = outbox.post("a", "text").await;
    outbox.remove("a").await;
    outbox.post("a", "a late edit").await;
    assert!(outbox.find(MessageQuery::NextDue).await.is_none());
    outbox.deliver(&on_its_way, 10).await;
    let deletion = outbox.find(MessageQuery::NextDue).await.unwrap();
    assert!(deletion.is_removed && deletion.telegram_id == Some(10));
}

#[tokio::test]
async fn a_deletion_follows_the_replacement_and_a_reply_still_finds_the_project() {
    let outbox = Outbox::new();
    outbox.deliver(&outbox.post("a", "text").await, 10).await;
    outbox.post("a", "an edit that waits").await;
    let replacement = outbox.post("b", "the whole text").await;
    outbox.remove("a").await;
    assert_eq!(outbox.find(MessageQuery::NextDue).await.unwrap().id, replacement.id);
    for query in [MessageQuery::TelegramId(10), MessageQuery::AboutProjectBefore(11)] {
        assert!(outbox.find(query).await.unwrap().message.project.is_some());
    }
}

#[tokio::test]
async fn a_moved_message_is_found_by_both_copies_and_only_the_old_one_is_deleted() {
    let outbox = Outbox::new();
    let row = outbox.post("a", "text").await;
    outbox.deliver(&row, 10).await;
    outbox.write(TelegramWrite::RetireCopy(row.id)).await;
    outbox.deliver(&row, 12).await;
    for id in [10, 12] {
        assert_eq!(outbox.find(MessageQuery::TelegramId(id)).await.unwrap().id, row.id);
    }
    let deletion = outbox.find(MessageQuery::NextDue).await.unwrap();
    assert!(deletion.is_removed && deletion.telegram_id == Some(10));
    let last_in = |thread| MessageQuery::LastIn { thread, after: 0 };
    assert_eq!(outbox.find(last_in(Some(5))).await.unwrap().id, row.id);
    assert!(outbox.find(last_in(None)).await.is_none());
}
