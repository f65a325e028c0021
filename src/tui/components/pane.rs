//! A pane, which shows one conversation: its transcript, its open question and its draft.

use std::sync::Arc;

use super::composer::Composer;
use super::question::Visibility;
use super::transcript::TranscriptView;
use crate::model::{ConversationId, ConversationState, Question, Summary};

pub struct Pane {
    conversation: ConversationId,
    composer: Composer,
    transcript: TranscriptView,
}

impl Pane {
    pub fn new(summary: &Summary) -> Self {
        Self {
            conversation: summary.id,
            composer: Composer::default(),
            transcript: TranscriptView::new(summary.last),
        }
    }

    pub fn conversation(&self) -> ConversationId {
        self.conversation
    }

    pub fn composer(&self) -> &Composer {
        &self.composer
    }

    pub fn composer_mut(&mut self) -> &mut Composer {
        &mut self.composer
    }

    pub fn transcript(&self) -> &TranscriptView {
        &self.transcript
    }

    pub fn transcript_mut(&mut self) -> &mut TranscriptView {
        &mut self.transcript
    }

    /// Brings the pane up to date with the server. `questions` is `None` if they are not known, as in a tab that is not
    /// on screen.
    pub fn update(&mut self, summary: &Summary, questions: Option<&[Arc<Question>]>) {
        match questions {
            Some(questions) => self.composer.set_questions(questions),
            None if summary.state != ConversationState::Waiting => self.composer.set_questions(&[]),
            None => {}
        }
        self.transcript.set_asked(self.composer.asked_call());
        // Only an unloaded transcript needs the newest entry's position from the summary. A loaded transcript gets that
        // position from the entries that it receives.
        if !self.transcript.is_loaded() {
            self.transcript.saw_last(summary.last);
        }
    }

    /// Scrolls the body of the open question if the body is too long to fit. Otherwise scrolls the transcript. The
    /// `distance` function converts the page height to the number of rows to scroll.
    pub fn scroll(&mut self, distance: impl Fn(isize) -> isize) {
        if !self.composer.scroll_question(&distance) {
            self.transcript.scroll(distance(self.transcript.page()));
        }
    }

    /// Does the work that depends on the last frame. Returns true if the pane has to be drawn again.
    pub fn after_draw(&mut self, visibility: Visibility) -> bool {
        let has_scrolled = self.transcript.after_draw();
        self.composer.after_draw(visibility) || has_scrolled
    }
}
