//! The dialog that asks whether the text that the user typed should allow or refuse a tool call.

use super::dialog::Dialog;
use super::menu::Item;
use crate::model::{Question, Verdict};

/// A dialog whose result is `None` if the user wants to go back to their draft.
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
