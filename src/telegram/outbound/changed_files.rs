//! Shows a diff as a list of files, with a button for each file.

use super::action::ButtonAction;
use super::button::Button;
use super::menu::project_names;
use super::message::OutgoingMessage;
use crate::model::{FileDiff, FilePath, FileStatus, Review, describe_totals, notes_as_text};
use crate::protocol::{Action, Request, Target};
use crate::telegram::render::{Style, Text};
use crate::util::text::{last_bytes, pluralize};

/// The most files that the text lists. Telegram drops a message's formatting after 100 styled parts.
const MAX_LISTED: usize = 40;
const MAX_BUTTONS: usize = 400;
/// The size up to which the list, or the list together with the diff, surely fits in one message.
const MESSAGE_BYTES: usize = 3200;
/// The longest name on a button. A phone cuts off the end of a longer label, which is where names differ.
const LABEL_BYTES: usize = 32;

/// Gives `message` the list of files, and puts the files' buttons before its other buttons. A small diff follows the
/// list in the same message.
pub fn add_changed_files(message: &mut OutgoingMessage, target: &Target, review: &Review) {
    let files: Vec<_> = review.files.chunk_by(|one, next| one.path == next.path).collect();
    let button = |label: &str, path: Option<FilePath>| {
        let show = Action::ShowPatch {
            scope: review.scope,
            path,
        };
        Button::new(label, &ButtonAction::Request(Request::To(target.clone(), show)))
    };
    let mut buttons = Vec::new();
    message.text = list(review, &files);
    match small_patch(review, MESSAGE_BYTES.saturating_sub(message.text.to_plain().len())) {
        Some(patch) => _ = message.text.gap(2).push(Style::listing("diff"), patch.trim_end()),
        None if files.len() > 1 => buttons.push(button("The whole diff", None)),
        None => {}
    }
    let paths: Vec<_> = files
        .iter()
        .take(MAX_BUTTONS)
        .map(|diffs| diffs[0].path.to_string())
        .collect();
    let names = project_names(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    for (diffs, name) in files.iter().zip(names) {
        let end = last_bytes(&name, LABEL_BYTES);
        let ellipsis = if end.len() < name.len() { "…" } else { "" };
        buttons.push(button(
            &format!("{ellipsis}{end} {}", counts(diffs)),
            Some(diffs[0].path.clone()),
        ));
    }
    message.buttons.splice(..0, buttons);
    message.keeps_buttons = true;
}

/// Lists the files. Each item of `files` holds the diffs of one file, which has two if a change is only staged.
fn list(review: &Review, files: &[&[FileDiff]]) -> Text {
    let mut text = Text::styled(Style::bold(), &review.title);
    text.gap(1).plain(&describe_totals(&review.files));
    let mut listed = 0;
    for diffs in files.iter().take(MAX_LISTED) {
        let path = diffs[0].path.to_string();
        if text.to_plain().len() + path.len() > MESSAGE_BYTES {
            break;
        }
        let status = match diffs[0].status {
            FileStatus::New => " (new)",
            FileStatus::Deleted => " (deleted)",
            FileStatus::Renamed { .. } => " (renamed)",
            FileStatus::Changed => "",
        };
        text.gap(1)
            .push(Style::code(), &path)
            .plain(&format!(" {}{status}", counts(diffs)));
        listed += 1;
    }
    if listed < files.len() {
        text.gap(1)
            .plain(&format!("… and {}.", pluralize(files.len() - listed, "more file")));
    }
    if files.len() > MAX_BUTTONS {
        text.plain(&format!(" Only the first {MAX_BUTTONS} files have a button."));
    }
    if !review.notes.is_empty() {
        text.gap(2).plain(notes_as_text(&review.notes).trim_end());
    }
    text
}

fn counts(diffs: &[FileDiff]) -> String {
    let added: usize = diffs.iter().map(|diff| diff.added).sum();
    let removed: usize = diffs.iter().map(|diff| diff.removed).sum();
    if added + removed == 0 {
        // For example, the file is an image, or was only renamed.
        return "no changed lines".to_owned();
    }
    format!("+{added} −{removed}")
}

/// Returns the diffs of all files, or `None` if they need more than `room` bytes.
fn small_patch(review: &Review, room: usize) -> Option<String> {
    let mut patch = String::new();
    for file in &review.files {
        patch += &file.as_patch();
        if patch.len() > room {
            return None;
        }
    }
    Some(patch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ConversationId, DiffScope};

    fn shown(paths: impl IntoIterator<Item = String>) -> OutgoingMessage {
        let file = |path: String| FileDiff {
            path: FilePath(path.into()),
            added: 17,
            removed: 1,
            hunks: "+new line\n".to_owned(),
            ..FileDiff::default()
        };
        let review = Review {
            scope: DiffScope::Branch,
            title: "Changes".to_owned(),
            notes: Vec::new(),
            files: paths.into_iter().map(file).collect(),
            comments: Vec::new(),
        };
        let mut message = OutgoingMessage::default();
        add_changed_files(&mut message, &Target::Conversation(ConversationId(1)), &review);
        message
    }

    #[test]
    fn a_small_diff_follows_the_list_and_each_file_has_one_button() {
        let message = shown(["a/mod.rs", "b/mod.rs", "c/main.rs", "c/main.rs"].map(String::from));
        let text = message.text.to_plain();
        assert!(
            text.starts_with("Changes\n3 files changed, +68 −4\na/mod.rs +17 −1\n"),
            "{text}"
        );
        assert!(text.ends_with("+new line"));
        let labels: Vec<_> = message.buttons.iter().map(Button::label).collect();
        assert_eq!(labels, ["a/mod.rs +17 −1", "b/mod.rs +17 −1", "main.rs +34 −2"]);
    }

    #[test]
    fn a_huge_diff_is_still_one_message() {
        let message = shown((0..1000).map(|number| format!("{}/{number}", "folder".repeat(30))));
        assert_eq!(message.parts().len(), 1);
        assert!(!message.text.to_plain().contains("+new line"));
        assert_eq!(message.buttons[0].label(), "The whole diff");
        assert_eq!(message.buttons.len(), 1 + MAX_BUTTONS);
    }
}
