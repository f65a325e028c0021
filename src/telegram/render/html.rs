//! Escapes text for Telegram's HTML. All untrusted text is escaped in this module.

use crate::util::text::sanitize;

pub fn escape(text: &str) -> String {
    sanitize(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Returns the plain text of HTML that this module produced.
pub fn strip_tags(html: &str) -> String {
    let text: String = html.split(['<', '>']).step_by(2).collect();
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&")
}
