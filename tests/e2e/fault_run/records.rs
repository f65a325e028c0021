//! What the database and the agents' logs must say after any fault.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::support::*;

pub const PROJECTS: [&str; 3] = [FLOATY, FLASHCARDS, FLAGS];

/// Each prompt ends in a mark such as `~2.17~`: its project, or `t` when Telegram decides, and a number.
pub fn marks(text: &str) -> impl Iterator<Item = &str> {
    text.split('~').filter(|part| {
        part.split_once('.')
            .is_some_and(|(project, number)| project.len() == 1 && number.parse::<u32>().is_ok())
    })
}

fn text_of(logged_prompt: &Value) -> &str {
    logged_prompt["params"]["prompt"][0]["text"].as_str().unwrap()
}

fn count_by_mark(logged_prompts: &[Value]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for mark in logged_prompts.iter().filter_map(|prompt| marks(text_of(prompt)).last()) {
        *counts.entry(mark).or_default() += 1;
    }
    counts
}

pub fn texts(sandbox: &Sandbox, query: &str) -> Vec<(String, String)> {
    sandbox
        .database()
        .prepare(query)
        .unwrap()
        .query_map([], |row| row.try_into())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// The project in which each prompt is stored, by its mark.
pub fn recorded(sandbox: &Sandbox) -> HashMap<String, String> {
    let mut recorded = HashMap::new();
    for (project, text) in texts(sandbox, "SELECT project, text FROM prompts") {
        let earlier = marks(&text)
            .last()
            .and_then(|mark| recorded.insert(mark.to_owned(), project));
        assert_eq!(earlier, None, "{text} is stored twice");
    }
    recorded
}

pub fn check(sandbox: &Sandbox, acknowledged: &HashSet<String>, addressed: &HashMap<String, String>) {
    // Read in this order, everything that ran or was answered has been stored.
    let ran = sandbox.agent_log("session/prompt");
    let refused = sandbox.agent_log("refused");
    let entries = texts(
        sandbox,
        "SELECT project, text FROM entries JOIN conversations ON conversations.id = conversation WHERE text LIKE '%~'  OR text LIKE '%~>'",
    );
    let recorded = recorded(sandbox);
    for mark in acknowledged {
        assert!(recorded.contains_key(mark), "{mark} was acknowledged and lost");
    }
    for (mark, project) in &recorded {
        assert!(
            mark[..1]
                .parse()
                .ok()
                .is_none_or(|meant: usize| *project == sandbox.shown(PROJECTS[meant])),
            "{mark} is in {project}"
        );
    }
    let (runs, refusals) = (count_by_mark(&ran), count_by_mark(&refused));
    let mut seen = HashSet::new();
    for prompt in &ran {
        let Some(mark) = marks(text_of(prompt)).last() else {
            continue;
        };
        // A prompt is sent once, and is continued at most once for each time that it was refused at a usage limit.
        assert!(runs[mark] <= 1 + refusals.get(mark).unwrap_or(&0), "{mark} ran twice");
        let is_continuation = text_of(prompt).starts_with("The usage limit has reset.");
        assert!(is_continuation || seen.insert(mark), "{mark} was sent twice");
        assert_eq!(prompt["cwd"], recorded[mark], "{mark} ran elsewhere");
    }
    for (project, text) in &entries {
        assert_eq!(
            marks(text).last().map(|mark| &recorded[mark]),
            Some(project),
            "{text} crossed"
        );
    }
    check_conversations(sandbox, addressed, &ran);
    assert_eq!(
        texts(sandbox, "SELECT 'check', * FROM pragma_integrity_check")[0].1,
        "ok"
    );
}

/// No prompt or answer is in another conversation than its own, and no agent's session serves two.
fn check_conversations(sandbox: &Sandbox, addressed: &HashMap<String, String>, ran: &[Value]) {
    let entries = texts(
        sandbox,
        "SELECT CAST(conversation AS TEXT), text FROM entries WHERE text LIKE '%~' OR text LIKE '%~>'",
    );
    let prompts = texts(sandbox, "SELECT CAST(conversation AS TEXT), text FROM prompts");
    let owners: HashMap<_, _> = prompts
        .iter()
        .filter_map(|(id, text)| Some((marks(text).last()?, id)))
        .collect();
    for (mark, meant) in addressed {
        assert!(
            owners.get(mark.as_str()).is_none_or(|owner| *owner == meant),
            "{mark} is in another conversation"
        );
    }
    for (conversation, text) in &entries {
        assert_eq!(
            marks(text).last().map(|mark| owners[mark]),
            Some(conversation),
            "{text} crossed"
        );
    }
    let mut sessions = HashMap::new();
    for prompt in ran {
        if let Some(mark) = marks(text_of(prompt)).last() {
            let first = sessions
                .entry(prompt["params"]["sessionId"].as_str().unwrap())
                .or_insert(owners[mark]);
            assert_eq!(*first, owners[mark], "{mark} ran in another conversation's session");
        }
    }
}
