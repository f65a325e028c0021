//! Turns a menu from the server into buttons.

use std::path::Path;

use super::action::ButtonAction;
use super::button::Button;
use super::message::OutgoingMessage;
use crate::protocol::{Action, Choice, Menu, MenuKind, Request};
use crate::telegram::render::Style;

/// The key prefix that marks a stored message as a multiple choice. The user must answer such a message with a button,
/// not with a typed reply.
pub const CHOICE_KEY: &str = "choice/";

pub fn add_menu(message: &mut OutgoingMessage, Menu { kind, title, choices }: Menu) {
    if let Some(title) = title {
        message.text.prepend(Style::bold(), &format!("{title}\n"));
    }
    message.quotes_others = true;
    message.keeps_buttons |= matches!(kind, MenuKind::Actions | MenuKind::Files);
    if matches!(
        kind,
        MenuKind::Confirm | MenuKind::Commit | MenuKind::Consent | MenuKind::Trust | MenuKind::Problem
    ) {
        message.key.insert_str(0, CHOICE_KEY);
    }
    let names = project_names(&choices.iter().map(|choice| choice.label.as_str()).collect::<Vec<_>>());
    for (Choice { label, detail, request }, name) in choices.into_iter().zip(names) {
        let label = match &request {
            Some(Request::Open { .. }) if label.starts_with('/') => name,
            // Show the date for an earlier conversation, so that the user can distinguish it from the others.
            Some(Request::Reopen { at: None, .. } | Request::To(_, Action::Adopt { .. }))
                if kind != MenuKind::Listed =>
            {
                format!("{label} · {detail}")
            }
            _ => label,
        };
        message.buttons.push(Button::new(
            &label,
            &request.map_or(ButtonAction::Nothing, ButtonAction::Request),
        ));
    }
}

/// Returns a short name for each path: its last component, and as many parent folders as are needed to make it unique.
pub fn project_names(paths: &[&str]) -> Vec<String> {
    let name = |path: &&str| {
        let mut ends = path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let is_telling = |end: &&str| {
            !end.is_empty()
                && paths
                    .iter()
                    .all(|other| other == path || !Path::new(other).ends_with(end))
        };
        ends.find(is_telling).unwrap_or(path).to_owned()
    };
    paths.iter().map(name).collect()
}
