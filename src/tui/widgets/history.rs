//! Keeps earlier prompts and commands, and lets the user step through them in an editor.

use std::collections::HashSet;

use super::editor::Editor;
use crate::model::Draft;

#[derive(Default)]
pub struct History {
    /// The entries, newest first.
    entries: Vec<Draft>,
    /// The index of the entry that is in the editor, and the draft that was there before.
    browsing: Option<(usize, Draft)>,
}

impl History {
    pub fn entries(&self) -> &[Draft] {
        &self.entries
    }

    pub fn add(&mut self, draft: Draft) {
        self.end_browsing();
        self.entries.retain(|entry| *entry != draft);
        self.entries.insert(0, draft);
    }

    /// Adds entries at the old end of the history, and skips duplicates. `older` must be ordered newest first.
    pub fn add_older(&mut self, older: Vec<Draft>) {
        let mut known: HashSet<Draft> = self.entries.iter().cloned().collect();
        for entry in older {
            if known.insert(entry.clone()) {
                self.entries.push(entry);
            }
        }
    }

    pub fn show_older(&mut self, editor: &mut Editor) {
        let next = self.shown_in(editor).map_or(0, |index| index + 1);
        if let Some(entry) = self.entries.get(next) {
            let draft = self.browsing.take().map_or_else(|| editor.draft(), |(_, draft)| draft);
            editor.set_draft(entry);
            self.browsing = Some((next, draft));
        }
    }

    pub fn show_newer(&mut self, editor: &mut Editor) {
        self.shown_in(editor);
        match self.browsing.take() {
            Some((0, draft)) => editor.set_draft(&draft),
            Some((index, draft)) => {
                editor.set_draft(&self.entries[index - 1]);
                self.browsing = Some((index - 1, draft));
            }
            None => {}
        }
    }

    /// Returns the index of the history entry that the editor shows. If the user has edited that entry, the edited text
    /// becomes the draft, and the user is no longer browsing the history.
    fn shown_in(&mut self, editor: &Editor) -> Option<usize> {
        if self
            .browsing
            .as_ref()
            .is_some_and(|(index, _)| self.entries[*index].text != editor.text())
        {
            self.end_browsing();
        }
        self.browsing.as_ref().map(|(index, _)| *index)
    }

    /// Stops browsing the history. The draft that the user had before browsing is added to the history, so that
    /// pressing ↑ by mistake loses no text.
    fn end_browsing(&mut self) {
        if let Some((_, draft)) = self.browsing.take()
            && !draft.text.is_empty()
        {
            self.add(draft);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn browsing_stops_at_the_oldest_and_comes_back_to_the_draft() {
        let mut history = History::default();
        history.add(Draft::prompt("new"));
        history.add_older(vec![Draft::prompt("old"), Draft::prompt("new")]);
        let mut editor = Editor::default();
        editor.set("draft");
        for expected in ["new", "old", "old"] {
            history.show_older(&mut editor);
            assert_eq!(editor.text(), expected);
        }
        for expected in ["new", "draft", "draft"] {
            history.show_newer(&mut editor);
            assert_eq!(editor.text(), expected);
        }
    }

    #[test]
    fn an_edited_entry_is_the_draft() {
        let mut history = History::default();
        history.add(Draft::prompt("entry"));
        let mut editor = Editor::default();
        history.show_older(&mut editor);
        editor.insert("!");
        history.show_newer(&mut editor);
        assert_eq!(editor.text(), "entry!");
    }
}
