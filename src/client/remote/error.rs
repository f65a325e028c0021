//! The reasons why another machine cannot be used.

use crate::model::Host;
use crate::protocol::wire;
use crate::util::text::{excerpt, last_bytes, one_line, sanitize};

/// Each message names the host and the cause, and says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HostError {
    /// The network or the host is down. Friday tries again by itself.
    #[error("{0}")]
    Unreachable(String),
    /// ssh needs a person, for example for a passphrase. The user can run [`super::Ssh::sign_in`].
    #[error("{0}")]
    NeedsSignIn(String),
    /// Trying again cannot help until the user has changed something. For example, Friday is not installed on the host.
    #[error("{0}")]
    Unusable(String),
}

/// What ssh prints, in lower case, when only a person can get it further.
const SIGN_IN_PHRASES: [&str; 8] = [
    "permission denied (",
    "permission denied, please try again",
    "host key verification failed",
    "too many authentication failures",
    "no supported authentication methods",
    "authentication failed",
    "passphrase",
    "password has expired",
];
const QUOTED_LINES: usize = 8;
const QUOTED_BYTES: usize = 800;
const HOW_TO_INSTALL: &str = "get Friday's source code and run `cargo install --locked --path .` in it";

impl HostError {
    /// Explains why ssh has ended before the proxy greeted. `words` is ssh's error output, and `output` is its
    /// standard output.
    pub(super) fn of_exit(host: &Host, code: Option<i32>, words: &str, output: &str) -> Self {
        let lower = words.to_lowercase();
        match code {
            // ssh uses 255 for its own errors. Any other code comes from the command on the host.
            Some(255) if SIGN_IN_PHRASES.iter().any(|phrase| lower.contains(phrase)) => Self::sign_in(host, words),
            Some(255) if lower.contains("bad configuration option") || lower.contains("bad owner or permissions") => {
                Self::Unusable(quoting(format!("Fix ssh's settings to reach {host}."), words))
            }
            Some(255) | None => Self::Unreachable(quoting(format!("Cannot reach {host}."), words)),
            Some(127) => Self::Unusable(format!(
                "Friday is not installed on {host}. To install it, {HOW_TO_INSTALL} on {host}."
            )),
            Some(2) if words.contains("'--stdio'") => Self::Unusable(format!(
                "Friday on {host} is too old to be used from another machine. To upgrade it, {HOW_TO_INSTALL} on {host}."
            )),
            Some(_) => Self::Unusable(quoting(
                format!(
                    "Friday did not start on {host}. Check that `ssh {host}` gives you a shell that can run `friday`."
                ),
                if words.trim().is_empty() { output } else { words },
            )),
        }
    }

    /// Adds ssh's error output to the message of a link that has ended without a reason.
    pub(super) fn with_words(self, words: &str) -> Self {
        match self {
            Self::Unreachable(message) => Self::Unreachable(quoting(message, words)),
            explained => explained,
        }
    }

    pub(super) fn sign_in(host: &Host, words: &str) -> Self {
        Self::NeedsSignIn(quoting(format!("ssh needs you to sign in to {host}."), words))
    }

    pub(super) fn no_answer(host: &Host) -> Self {
        Self::Unreachable(format!("{host} does not answer."))
    }

    pub(super) fn lost(host: &Host) -> Self {
        Self::Unreachable(format!("Lost the connection to {host}."))
    }

    /// `what` continues the sentence "Friday disconnected from HOST, because it …".
    pub(super) fn misbehaved(host: &Host, what: &str) -> Self {
        let what = one_line(&excerpt(what, QUOTED_BYTES));
        Self::Unusable(format!(
            "Friday disconnected from {host}, because it {}. Check Friday and the shell's start-up files on {host}.",
            what.trim_end_matches('.')
        ))
    }

    pub(super) fn other_version(host: &Host, theirs: &str) -> Self {
        let ours = wire::version();
        let numbers = |version: &str| -> Vec<u64> { version.split(['.', '+', '-']).flat_map(str::parse).collect() };
        let older = if numbers(theirs) < numbers(&ours) {
            host.as_str()
        } else {
            "this machine"
        };
        Self::Unusable(format!(
            "{host} has Friday {}, but this machine has Friday {ours}. To upgrade Friday on {older}, {HOW_TO_INSTALL} \
             on {older}.",
            one_line(&excerpt(theirs, 40))
        ))
    }

    pub(super) fn other_server_version(host: &Host) -> Self {
        Self::Unusable(format!(
            "Another version of Friday's background process is still running on {host}. To restart it, run \
             `friday send /kill` on {host}. That interrupts its running turns."
        ))
    }

    pub(super) fn failed(host: &Host, problem: &str) -> Self {
        let start = &problem[..problem.floor_char_boundary(QUOTED_BYTES)];
        Self::Unusable(format!("Friday cannot start on {host}: {}", sanitize(start.trim())))
    }
}

/// Adds the last lines of `words` to the message. The cause of a failure comes last, after any banner.
fn quoting(message: String, words: &str) -> String {
    let lines = last_bytes(words, QUOTED_BYTES).lines().map(str::trim);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    if lines.is_empty() {
        return message;
    }
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
    format!("{message} ssh says: {}", sanitize(&last))
}

/// Returns true if ssh's words ask the user to open a link. A link alone is not enough, because banners and ssh's own
/// warnings contain links too.
pub(super) fn has_login_link(words: &str) -> bool {
    let words = words.to_lowercase();
    words.match_indices("https://").any(|(start, _)| {
        let before = last_bytes(&words[..start], 120);
        let requests = ["authenticate", "to log in", "to login", "to sign in", "browser"];
        requests.iter().any(|request| before.contains(request))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_that_a_person_can_fix_needs_a_sign_in() {
        let explain = |words| HostError::of_exit(&"devbox".parse().unwrap(), Some(255), words, "");
        for words in [
            "me@devbox: Permission denied (publickey,keyboard-interactive).",
            "Host key verification failed.",
        ] {
            assert!(matches!(explain(words), HostError::NeedsSignIn(text) if text.ends_with(words)));
        }
        for words in [
            "ssh: connect to host devbox port 22: Permission denied",
            "ssh: Could not resolve hostname devbox: Name or service not known",
        ] {
            assert!(matches!(explain(words), HostError::Unreachable(text) if text.ends_with(words)));
        }
    }

    #[test]
    fn a_link_in_a_warning_is_not_a_login_link() {
        assert!(has_login_link("# To authenticate, visit: https://login.example/a/1"));
        assert!(!has_login_link(
            "** The server may need to be upgraded. See https://openssh.com/pq.html"
        ));
    }
}
