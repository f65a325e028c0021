//! Escape sequences that show nothing on the screen.

use std::env;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::util::text::one_line;

/// Returns the OSC 52 sequence that copies `text`. It reaches the clipboard of the user's own machine, even over ssh.
pub fn copy(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", BASE64.encode(text))
}

/// Returns the sequences that ring the bell and show a notification. There are two kinds of notification sequence. Only
/// one kind is sent, because some terminals support both and would show two notifications.
pub fn notification(text: &str) -> String {
    let text = one_line(text);
    let kind = env::var("TERM").unwrap_or_default();
    let sequence = if env::var_os("VTE_VERSION").is_some() || kind.starts_with("foot") || kind.starts_with("rxvt") {
        format!("\x1b]777;notify;Friday;{}\x1b\\", text.replace(';', ","))
    } else {
        format!("\x1b]9;Friday: {text}\x1b\\")
    };
    match env::var_os("TMUX") {
        Some(_) => format!("\x07\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")),
        None => format!("\x07{sequence}"),
    }
}
