//! The log's levels. These tests run a bot too, so that the log has a token to leak.

use super::*;

const LOG: &str = ".local/state/friday/friday.log";
const PRIVATE: &str = "qzxjv";

/// Runs a turn from a script and one from the phone, in a git repository, and returns the log.
fn log_at(level: Option<&str>) -> String {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.set("RUST_LOG", "trace");
    if let Some(level) = level {
        sandbox.set("FRIDAY_LOG", level);
    }
    sandbox.commit_all(START);
    sandbox.send(START, &format!("sh echo {PRIVATE} > notes.txt"));
    assert!(sandbox.send(START, "/diff").contains(PRIVATE));
    sandbox.send(START, &format!("/title {PRIVATE}"));
    bot.write(&format!("echo {PRIVATE}")).wait(&format!("<{PRIVATE}>"));
    sandbox.stop();
    sandbox.read(LOG)
}

#[test]
fn the_most_detailed_log_has_only_fridays_lines_and_no_text_or_token() {
    let log = log_at(Some("trace"));
    for expected in [
        "DEBUG friday::telegram",
        "DEBUG friday::git",
        "DEBUG friday::agent",
        "session/prompt",
        "received a request",
        "answered a request",
    ] {
        assert!(log.contains(expected), "{expected} in {log}");
    }
    for line in log.lines() {
        assert!(line.contains(" friday::"), "{line}");
        assert!(!line.contains(PRIVATE) && !line.contains(SECRET), "{line}");
    }
}

#[test]
fn debug_lines_need_a_valid_level_in_fridays_own_variable() {
    let log = log_at(None);
    assert!(log.contains("INFO") && !log.contains("DEBUG"), "{log}");
    let log = log_at(Some("loud"));
    assert!(
        log.contains("FRIDAY_LOG is not a log level") && !log.contains("DEBUG"),
        "{log}"
    );
}
