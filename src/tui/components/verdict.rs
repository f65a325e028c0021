//! The dialog that asks whether to allow or to refuse a tool call with the words that the user typed.

use super::dialog::Dialog;
use super::menu::Item;
use crate::model::{Question, Verdict};

/// The user's choice is `None` if they want to go back to their draft.
pub type VerdictDialog = Dialog<Option<Verdict>>;

/// Returns the dialog for `words`. No item starts selected, so a second Enter neither allows nor refuses.
pub fn dialog(question: &Question, words: &str) -> VerdictDialog {
    let item = |verdict: Option<Verdict>| Item {
        label: verdict.map_or("Cancel", Verdict::label).to_owned(),
        detail: String::new(),
        value: verdict,
    };
    let asked = question.ask_for_verdict(words);
    let items = asked.verdicts.into_iter().map(Some).chain([None]).map(item);
    let refusal = asked.verdicts.iter().position(|verdict| *verdict == Verdict::Refuse);
    Dialog::new(asked.title, &asked.text, items.collect(), None).with_no_item(refusal)
}
