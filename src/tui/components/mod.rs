//! The parts of the screen. Each one turns input into an action for its caller, and draws itself into a buffer. Drawing
//! changes nothing except a component's record of its own layout.

pub mod activity;
mod arrangement;
mod completion;
mod completion_rows;
mod composer;
#[cfg(test)]
mod composer_tests;
mod dialog;
pub mod dock;
mod help;
mod menu;
mod overview;
mod overview_actions;
mod overview_findings;
mod overview_table;
#[cfg(test)]
mod overview_tests;
mod pager;
mod pane;
mod picker;
#[cfg(test)]
mod picker_tests;
mod question;
mod question_selection;
mod review;
mod review_pages;
mod review_view;
mod screen_selection;
mod selection;
pub mod status;
mod tab_bar;
mod tab_name;
#[cfg(test)]
pub mod testing;
mod transcript;
mod transcript_selection;
#[cfg(test)]
mod transcript_tests;
mod verdict;

pub use completion::{Completion, CompletionAction, CompletionSources};
pub use composer::{Composer, ComposerAction, KeyFocus};
pub use dialog::{Dialog, Opener, may_be_answer};
pub use menu::{FilterMenu, Item, MenuAction};
pub use overview::{ActionEnd, Overview, OverviewAction};
pub use overview_actions::Report;
pub use pager::Pager;
pub use pane::Pane;
pub use picker::Picker;
pub use question::Visibility;
pub use review::{ReviewAction, ReviewScreen};
pub use screen_selection::ScreenSelection;
pub use tab_bar::TabBar;
pub use transcript::TranscriptView;
