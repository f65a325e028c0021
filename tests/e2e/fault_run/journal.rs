//! A record of what the fault run did and saw. It stays in the run's home if the run fails.

use std::fs::File;
use std::io::Write;
use std::time::SystemTime;

use crate::support::Sandbox;

pub const FILE: &str = "journal.log";

/// Adds an entry with the time in UTC, so that it can be matched with Friday's own log.
pub fn note(sandbox: &Sandbox, text: String) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    let (hours, minutes, seconds) = (now.as_secs() / 3600 % 24, now.as_secs() / 60 % 60, now.as_secs() % 60);
    let entry = format!(
        "{hours:02}:{minutes:02}:{seconds:02}.{:06} {text}\n",
        now.subsec_micros()
    );
    let file = File::options().create(true).append(true).open(sandbox.path(FILE));
    file.unwrap().write_all(entry.as_bytes()).unwrap();
}
