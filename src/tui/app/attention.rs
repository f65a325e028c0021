//! Writes the notifications and the window title, which reach a user who is not looking at Friday.

use crate::model::{ConversationState, Ending, Summary};
use crate::tui::render::theme;
use crate::util::text::excerpt;

/// Returns the notification text for a change from the `old` summary of a conversation to the `new` summary. Returns
/// `None` if the change needs no notification.
pub fn notification(old: &Summary, new: &Summary, all: &[Summary]) -> Option<String> {
    use ConversationState::{Failed, Idle, Waiting, Working};
    let has_critique_ended = old.is_running_critique && !new.is_running_critique && !new.has_turn();
    let what = match (old.state, new.state, new.unseen) {
        (_, _, Some(Ending::Done)) if has_critique_ended => "finished its critique",
        (_, _, Some(Ending::Failed)) if has_critique_ended => "could not finish its critique",
        (Idle, Idle, _) if new.jobs < old.jobs && !new.is_asleep => "finished a background job",
        (before, after, _) if before == after => return None,
        (_, Waiting, _) => "needs you",
        (_, Failed, _) | (Working | Waiting, Idle, Some(Ending::Failed)) => "failed",
        (_, Idle, Some(Ending::Cancelled)) => return None,
        _ if new.pause.is_some() => return None,
        _ if new.check_loop != old.check_loop && new.check_loop.is_some_and(|it| it.is_paused()) => "is paused",
        (Working | Waiting, Idle, _) => "finished",
        _ => return None,
    };
    Some(format!("{} {what}", excerpt(&new.label(all), 160)))
}

pub fn window_title(current: Option<&Summary>, all: &[Summary]) -> String {
    let mut parts = Vec::new();
    let waiting = all
        .iter()
        .filter(|summary| summary.state == ConversationState::Waiting)
        .count();
    if waiting > 0 {
        parts.push(format!("{waiting} waiting"));
    }
    if let Some(current) = current {
        parts.push(match theme::badge(current) {
            Some(badge) => format!("{} {}", current.label(all), badge.symbol),
            None => current.label(all),
        });
    }
    parts.push("Friday".to_owned());
    parts.join(" · ")
}

#[cfg(test)]
mod tests {
    use ConversationState::{Idle, Waiting, Working};

    use super::*;

    #[test]
    fn a_notification_names_the_conversation_where_its_project_has_several() {
        let working = Summary::sample(1, "/a/api", Working);
        let all = [
            Summary::sample(1, "/a/api", Waiting),
            Summary::sample(2, "/a/api", Idle),
        ];
        assert_eq!(notification(&working, &all[0], &all).unwrap(), "api · task 1 needs you");
        assert_eq!(notification(&working, &all[0], &all[..1]).unwrap(), "api needs you");
    }

    #[test]
    fn a_cancelled_turn_is_no_news() {
        let working = Summary::sample(1, "/a/api", Working);
        let ended = |ending| Summary {
            unseen: Some(ending),
            ..Summary::sample(1, "/a/api", Idle)
        };
        assert_eq!(notification(&working, &ended(Ending::Cancelled), &[]), None);
        assert_eq!(
            notification(&working, &ended(Ending::Failed), &[]).unwrap(),
            "api failed"
        );
    }
}
