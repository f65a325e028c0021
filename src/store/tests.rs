use std::path::PathBuf;

use tempfile::TempDir;

use super::search::{Search, search};
use super::telegram::{MessageRow, TelegramWrite, Urgency};
use super::{Database, Store, StoreStatus, Write, conversations, telegram, transcripts};
use crate::model::*;

const ID: ConversationId = ConversationId(7);

async fn store() -> (Store, PathBuf, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("friday.db");
    let store = Store::open(&path).unwrap();
    store
        .commit(vec![Write::Conversation(ProjectId("/p".into()), ID, Box::default())])
        .await
        .unwrap();
    (store, path, dir)
}

fn put(seq: Seq, text: &str) -> Write {
    Write::Transcript(
        ID,
        TranscriptChange::Put(Entry {
            seq,
            kind: EntryKind::Answer,
            text: text.into(),
        }),
    )
}

fn append(seq: Seq, text: &str) -> Write {
    Write::Transcript(ID, TranscriptChange::Append(seq, text.into()))
}

async fn texts(store: &Store) -> Vec<String> {
    let page = store.view(|view| view.page(ID, PageRange::Latest)).await.unwrap();
    page.entries.into_iter().map(|entry| entry.text).collect()
}

#[tokio::test]
async fn a_locked_database_is_read_with_what_waits_to_be_written() {
    let (store, path, _dir) = store().await;
    store.commit(vec![put(1, ""), append(1, "stored")]).await.unwrap();
    let other = rusqlite::Connection::open(path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    store.defer(vec![
        append(1, " and not"),
        Write::Transcript(ID, TranscriptChange::Seal(1)),
        put(2, "new"),
    ]);
    store
        .status()
        .wait_for(|status| *status != StoreStatus::Healthy)
        .await
        .unwrap();
    assert_eq!(texts(&store).await, ["stored and not", "new"]);
    assert_eq!(store.read(|db| conversations::draft(db, ID)).await.unwrap().text, "");
    drop(other);
    store.flush().await.unwrap();
    assert_eq!(texts(&store).await, ["stored and not", "new"]);
}

#[tokio::test]
async fn a_read_includes_exactly_the_writes_up_to_its_revision() {
    let (store, _, _dir) = store().await;
    let first = store.defer(vec![put(1, "")]);
    for _ in 0..300 {
        store.defer(vec![append(1, "x")]);
        drop(store.commit(Vec::new()));
        let read = store.view(|view| Ok((view.revision, view.page(ID, PageRange::Latest)?)));
        let (read, _) = tokio::join!(read, async { store.defer(vec![append(1, "y")]) });
        let (revision, page) = read.unwrap();
        assert_eq!(page.entries[0].text.len() as u64, revision - first);
    }
}

#[tokio::test]
async fn nothing_is_acknowledged_into_a_deleted_file() {
    let (store, path, _dir) = store().await;
    std::fs::remove_file(path).unwrap();
    let error = store
        .commit(vec![Write::Draft(ID, Draft::prompt("words"))])
        .await
        .unwrap_err();
    assert!(error.to_string().contains("was deleted"));
}

#[tokio::test]
async fn a_deleted_conversation_is_out_of_view_at_once_and_erased_by_the_next_server_too() {
    let (store, path, dir) = store().await;
    let mut writes: Vec<_> = (1..1500).map(|seq| put(seq, &"qzxjv ".repeat(200))).collect();
    writes.push(Write::Delete(ID));
    store.commit(writes).await.unwrap();
    assert!(store.read(|db| search(db, "qzxjv")).await.unwrap().is_empty());
    Store::open(&path).unwrap().clean_up().await.unwrap();
    for file in dir.path().read_dir().unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("qzx"));
    }
}

#[tokio::test]
async fn a_search_goes_in_steps_between_which_a_conversation_can_be_erased() {
    let (store, _, _dir) = store().await;
    let text = format!("needle {}", "x".repeat(1 << 20));
    store.defer((1..=10).map(|seq| put(seq, &text)).collect());
    let hits = store.read(|db| search(db, "needle")).await.unwrap();
    assert!(hits.iter().map(|hit| hit.seq).eq((1..=10).rev()));

    let step = async |mut search: Search| {
        let step = move |db: &Database| search.step(db, |_, _| true).map(|()| search);
        store.read(step).await.unwrap()
    };
    let search = step(store.read(|db| Search::begin(db, "needle")).await.unwrap()).await;
    assert_eq!((search.is_finished(), search.percent()), (false, 40));
    store.commit(vec![Write::Delete(ID)]).await.unwrap();
    store.clean_up().await.unwrap();
    let search = step(search).await;
    assert!(search.is_finished() && search.into_hits().is_empty());
}

#[tokio::test]
async fn search_ignores_case_and_accents() {
    let (store, _, _dir) = store().await;
    store.defer(vec![
        put(1, "Le Cafe\u{301} ПРИВЕТ"),
        put(2, "café 100%_done"),
        put(3, "日本語"),
    ]);
    for (text, seqs) in [
        ("CAFE", &[2, 1][..]),
        ("café привет", &[1]),
        ("%_", &[2]),
        ("本", &[3]),
        ("cafes", &[]),
    ] {
        let hits = store.read(move |db| search(db, text)).await.unwrap();
        assert_eq!(hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(), seqs, "{text}");
    }
}

#[tokio::test]
async fn deleting_a_conversation_takes_its_title_off_buttons_and_keeps_the_users_unsent_words() {
    let (store, _, _dir) = store().await;
    let content = |title| {
        format!(r#"{{"html":"unsent","buttons":[{{"label":"{title}","action":7}},{{"label":"other","action":8}}]}}"#)
    };
    let row = MessageRow {
        urgency: Urgency::InOrder,
        chat: 1,
        key: "confirm/1".into(),
        project: None,
        conversation: None,
        json: content("secret"),
    };
    store
        .commit(vec![Write::Telegram(TelegramWrite::Post(row)), Write::Delete(ID)])
        .await
        .unwrap();
    let kept = store
        .read(|db| db.value::<String>("SELECT content FROM telegram_messages", []))
        .await
        .unwrap();
    assert_eq!(kept, Some(content("…")));
}

#[tokio::test]
async fn prompts_are_found_whatever_the_order_of_their_keys() {
    let (store, path, _dir) = store().await;
    let other = rusqlite::Connection::open(path).unwrap();
    for (seq, kind) in [
        (1, r#"{"prompt":{"cause":{"user":11},"origin":"terminal"}}"#),
        (2, r#"{"prompt":{"origin":"terminal","cause":{"user":12}}}"#),
        (3, r#"{"prompt":{"origin":"terminal","cause":"priming"}}"#),
        (
            4,
            r#"{"prompt":{"origin":"terminal","cause":{"automatic":[14,"timer"]}}}"#,
        ),
        (5, r#"{"prompt":{"cause":{"user""#),
        (6, r#""answer""#),
    ] {
        let sql = "INSERT INTO entries (conversation, seq, text, kind) VALUES (?1, ?2, '', ?3)";
        other.execute(sql, (ID.0, seq, kind)).unwrap();
    }
    let prompts = store.read(|db| transcripts::user_prompts(db, ID)).await.unwrap();
    assert_eq!(prompts.iter().map(|prompt| prompt.seq).collect::<Vec<_>>(), [2, 1]);
}

#[tokio::test]
async fn a_question_has_buttons_only_if_its_json_lists_some() {
    let (store, _, _dir) = store().await;
    let contents = [
        r#"{"buttons":[{}],"html":""}"#,
        r#"{"buttons": []}"#,
        r#"{"html":"…"}"#,
        "[",
    ];
    for (index, json) in contents.into_iter().enumerate() {
        store.defer(vec![Write::Telegram(TelegramWrite::Post(MessageRow {
            urgency: Urgency::Question,
            chat: 1,
            key: format!("question/{index}"),
            project: None,
            conversation: None,
            json: json.to_owned(),
        }))]);
    }
    let found = store.read(|db| telegram::questions_with_buttons(db, 1)).await.unwrap();
    assert_eq!(
        found.iter().map(|row| &row.message.key).collect::<Vec<_>>(),
        ["question/0"]
    );
}
