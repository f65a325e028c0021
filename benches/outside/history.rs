//! Twenty open projects, with little and with much history.

use std::time::Duration;

use friday::model::{Entry, EntryKind, TranscriptChange};
use friday::store::{Store, Write, conversations};

use crate::probe::Probe;
use crate::support::{Sandbox, median};
use crate::table::{bound, compare};
use crate::usage::Usage;
use crate::{FRAME, FRIDAY, median_of};

const PROJECTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(100);

struct Figures {
    start: f64,
    switch: f64,
    search: f64,
    short_search: f64,
    memory: f64,
    echo: f64,
}

pub fn measure() {
    let (little, much) = (figures(100), figures(100_000));
    let with_little = |figure| ("100 entries", Some(figure));
    compare(
        "start to transcript, no server running, 100,000 entries",
        "ms",
        much.start,
        with_little(little.start),
        1.5,
    );
    compare(
        "tab switch, 100,000 entries",
        "ms",
        much.switch,
        with_little(little.switch),
        1.5,
    );
    bound("tab switch, 100,000 entries", "ms", much.switch, FRAME);
    bound("search of 100,000 entries", "ms", much.search, 3.0 * FRAME);
    bound(
        "the same for two letters that no entry has",
        "ms",
        much.short_search,
        3.0 * FRAME,
    );
    compare(
        "private memory after those switches, 100,000 entries",
        "MiB",
        much.memory,
        with_little(little.memory),
        1.5,
    );
    bound("key echo while another tab floods", "ms", much.echo, FRAME);
}

fn figures(entries: u32) -> Figures {
    let sandbox = with_history(entries);
    let last_words = |project: u32| format!("end of project {project}.");
    let start = median_of(|_| {
        sandbox.stop();
        let mut probe = Probe::start(&sandbox, "", &[FRIDAY]);
        probe.time(probe.started, &last_words(PROJECTS))
    });
    let mut probe = Probe::start(&sandbox, "", &[FRIDAY]);
    probe.time(probe.started, "Alive!");
    let mut switch_to = |tab: u32| {
        probe.idle(PAUSE);
        probe.time_keys(&format!("\x1b{tab}"), &last_words(tab))
    };
    let switch = median((0..27).map(|turn| switch_to(turn % 9 + 1)).collect());
    let memory = Usage::of(&sandbox).private;

    let mut search = |text: String, found: &str| {
        probe.time_keys(&format!("/search {text}"), &format!("/search {text}"));
        probe.idle(PAUSE);
        let time = probe.time_keys("\r", &format!("{found} for \"{text}\""));
        probe.press("\x1b[27u");
        probe.idle(PAUSE);
        time
    };
    let long = median_of(|run| search(format!("andler_{}", run % 4 + 1), ""));
    let short_search = median_of(|run| search(format!("q{run}"), "Nothing found"));

    probe.time_keys("flood 2000000\r", "flood 2000000");
    probe.time_keys("\x1b1", &last_words(1));
    let mut echo = |length| {
        probe.idle(Duration::from_millis(20));
        probe.time_keys("Z", &"Z".repeat(length))
    };
    Figures {
        start,
        switch,
        search: long,
        short_search,
        memory,
        echo: median((1..40).map(&mut echo).collect()),
    }
}

fn with_history(entries: u32) -> Sandbox {
    let sandbox = crate::chat::sandbox();
    for project in 1..=PROJECTS {
        sandbox.mkdir(&format!("many/p{project}"));
        sandbox.send("", &format!("/project ~/many/p{project}"));
    }
    sandbox.stop();
    let store = Store::open(&sandbox.path(".local/state/friday/friday.db")).unwrap();
    let fill = async {
        for (tab, project) in store.read(conversations::tabs).await.unwrap().into_iter().zip(1..) {
            let entry = |seq: u32| {
                let text = if seq == entries / PROJECTS {
                    format!("The end of project {project}.")
                } else {
                    format!(
                        "I changed `handler_{seq}` so that it **retries** on a timeout, and added a test.\n\n- it waits longer each time\n- it gives up after {project} tries"
                    )
                };
                Write::Transcript(
                    tab.conversation.id,
                    TranscriptChange::Put(Entry {
                        seq,
                        kind: EntryKind::Answer,
                        text,
                    }),
                )
            };
            store
                .commit((1..=entries / PROJECTS).map(entry).collect())
                .await
                .unwrap();
        }
        store.clean_up().await.unwrap();
    };
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(fill);
    sandbox
}
