//! Decides which option of a question is selected, and when an answer counts. These rules make sure that a key which
//! was meant for something else never answers a question.

use tokio::time::Instant;

use crate::model::Question;
use crate::tui::widgets::AnswerGuard;

pub struct QuestionSelection {
    /// The option that the user selected with a key.
    chosen: Option<usize>,
    /// The option that is selected automatically when the `quiet` delay has passed.
    default: Option<usize>,
    /// Measures how long the question has been in view.
    in_view: AnswerGuard,
    /// Measures how long the question has been in view without a key press.
    quiet: AnswerGuard,
}

impl QuestionSelection {
    pub fn new(question: &Question) -> Self {
        Self {
            chosen: None,
            default: question.default_option(),
            in_view: AnswerGuard::default(),
            quiet: AnswerGuard::default(),
        }
    }

    pub fn selected(&self) -> Option<usize> {
        self.chosen.or(self.default.filter(|_| self.quiet.is_armed()))
    }

    /// Returns the selected option, or the option that will be selected automatically if the user presses no key. The
    /// arrow keys move the selection from this option.
    pub fn expected(&self) -> Option<usize> {
        self.chosen.or(self.default)
    }

    pub fn choose(&mut self, option: usize) {
        self.chosen = Some(option);
    }

    /// Selects nothing, until the user selects an option or presses no key for a while.
    pub fn clear(&mut self) {
        self.chosen = None;
        self.quiet.restart();
    }

    /// Removes the default option, so that no option is selected automatically from now on.
    pub fn drop_default(&mut self) {
        self.default = None;
    }

    /// Restarts the delay before the default option is selected. If the default option is already selected, it stays
    /// selected, so that the user can scroll through a long diff and then press Enter.
    pub fn on_key_press(&mut self) {
        if !self.quiet.is_armed() {
            self.quiet.restart();
        }
    }

    /// Unselects the default option and restarts its delay, because the user's next Enter is probably meant for the
    /// draft.
    pub fn on_typing(&mut self) {
        self.quiet.restart();
    }

    /// Starts both delays again, as if the question had just appeared.
    pub fn restart_delays(&mut self) {
        self.in_view.restart();
        self.quiet.restart();
    }

    /// Returns the option that the user selected with a key.
    pub fn chosen(&self) -> Option<usize> {
        self.chosen
    }

    pub fn set_in_view(&mut self, is_in_view: bool) {
        self.in_view.set_in_view(is_in_view);
        self.quiet.set_in_view(is_in_view);
    }

    pub fn is_in_view(&self) -> bool {
        self.in_view.is_in_view()
    }

    /// Returns true if the question has been in view for long enough to be answered.
    pub fn is_armed(&self) -> bool {
        self.in_view.is_armed()
    }

    /// Returns the first time after `drawn_at` at which the selection changes without any input.
    pub fn next_change(&self, drawn_at: Instant) -> Option<Instant> {
        let times = [self.in_view.armed_at(), self.quiet.armed_at()];
        times.into_iter().flatten().filter(|at| *at > drawn_at).min()
    }
}
