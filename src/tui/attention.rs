//! Reaching a user who is not looking: the bell, a notification, and the window's title.

use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::Tab;
use crate::util::text::excerpt;
use crate::util::text::one_line;
use std::env;

/// What to tell the user of a tab's change, if it needs them.
pub fn news(old: &Tab, new: &Tab) -> Option<String> {
    let what = match (old.state, new.state) {
        (before, ConversationState::Waiting) if before != ConversationState::Waiting => "needs you",
        (before, ConversationState::Failed) if before != ConversationState::Failed => "failed",
        (ConversationState::Working | ConversationState::Waiting, ConversationState::Idle)
            if new.unseen == Some(Ending::Failed) =>
        {
            "failed"
        }
        (ConversationState::Working | ConversationState::Waiting, ConversationState::Idle)
            if new.unseen != Some(Ending::Cancelled) =>
        {
            "finished"
        }
        _ => return None,
    };
    (old.conversation == new.conversation).then(|| format!("{} {what}", excerpt(new.project.name(), 100)))
}

/// Terminals know one of two sequences for this, and some would show both.
pub fn notification(text: &str) -> String {
    let (text, kind) = (one_line(text), env::var("TERM").unwrap_or_default());
    let sequence = match env::var_os("VTE_VERSION").is_some() || kind.starts_with("foot") || kind.starts_with("rxvt") {
        true => format!("\x1b]777;notify;Friday;{}\x1b\\", text.replace(';', ",")),
        false => format!("\x1b]9;Friday: {text}\x1b\\"),
    };
    match env::var_os("TMUX") {
        Some(_) => format!("\x07\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")),
        None => format!("\x07{sequence}"),
    }
}

pub fn title(current: Option<&Tab>, tabs: &[Tab]) -> String {
    let waiting = tabs.iter().filter(|tab| tab.state == ConversationState::Waiting).count();
    let waiting = (waiting > 0).then(|| format!("{waiting} waiting"));
    let here = current.map(|tab| match super::theme::mark(tab) {
        Some((mark, ..)) => format!("{} {mark}", tab.project.name()),
        None => tab.project.name().to_owned(),
    });
    waiting.into_iter().chain(here).chain(["Friday".to_owned()]).collect::<Vec<_>>().join(" · ")
}
