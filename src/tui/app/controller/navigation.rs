//! Moves between conversations and overlays, and carries out the effects that overlays return.

use tokio::time::Instant;

use super::{App, Phase};
use crate::model::{ConversationId, Draft, Level};
use crate::protocol::{Action, Command, Request};
use crate::tui::app::effect::Effect;
use crate::tui::app::machines::farewell::farewell;
use crate::tui::app::overlay::{Change, Context, Overlay, OverviewOverlay, picker};
use crate::tui::app::typeahead::asks_to_confirm;
use crate::tui::components::Pager;

impl App {
    pub(super) fn apply(&mut self, effects: impl IntoIterator<Item = Effect>) {
        for effect in effects {
            match effect {
                Effect::CloseOverlay => self.overlays.close(),
                Effect::Hint(hint) => self.hints.show(hint),
                Effect::Notice(text) => {
                    let about = self.overlays.overview_mut().and_then(|overview| overview.covered_for());
                    self.show_notice(about, &text);
                }
                Effect::Send(request) => {
                    self.workspace.machines_mut().send(request);
                }
                Effect::Dispatch(request) => self.dispatch(request),
                Effect::GoTo(conversation) => self.focus(Some(conversation)),
                Effect::CloseConversation(conversation) => self.close_conversation(conversation),
                Effect::ForgetProject(project) => {
                    self.workspace.forget_project(&project);
                    self.send_and_pause_keys(Request::Forget(project));
                }
                Effect::ReplaceDraft(draft) => self.workspace.composer_mut().editor_mut().set_draft(&draft),
                Effect::TypeIntoDraft(text) => self.workspace.composer_mut().editor_mut().paste(&text),
                Effect::TypeAfterSwitch(text) => self.typeahead.put_back(text),
                Effect::AddToHistory(text) => self.workspace.composer_mut().history_mut().add(Draft::prompt(&text)),
                Effect::AttachInOverview(conversation, images) => self.attach_in_overview(conversation, images),
                Effect::ScrollToEnd => self.workspace.follow_end(),
                Effect::Run(command) => self.commands.push_back(command),
            }
        }
    }

    /// Adds a notice to the transcript of `about`, or else to the transcript on screen. If the notice belongs to an
    /// action in the overview, the overview shows it too.
    pub(super) fn show_notice(&mut self, about: Option<ConversationId>, text: &str) {
        if let (Some(overview), Some(about)) = (self.overlays.overview_mut(), about) {
            overview.report(about, Level::Info, text);
        }
        self.workspace.add_notice_in(about, Level::Info, text);
    }

    /// Lets the overview move on from the actions that have ended, and asks the server for the figures that it needs.
    pub(super) fn advance_overview(&mut self) {
        let is_in_front = !self.overlays.has_other_than_overview();
        let Some(overview) = self.overlays.overview_mut() else {
            return;
        };
        if is_in_front {
            overview.end_finished_actions(&self.workspace);
        }
        if let Some(request) = overview.take_inspection() {
            self.workspace.machines_mut().send(request);
        }
    }

    pub(super) fn tell_overlay(&mut self, change: Change) {
        if let Some(overview) = self.overlays.covered_overview_mut() {
            let effects = overview.on_change(change, Context::new(&self.setup, &self.workspace));
            self.apply(effects);
        }
        if let Some(overlay) = self.overlays.get_mut() {
            let effects = overlay.on_change(change, Context::new(&self.setup, &self.workspace));
            self.apply(effects);
        }
    }

    /// Puts a conversation on screen.
    pub(super) fn show(&mut self, conversation: ConversationId) {
        let has_typed_early = self.workspace.current().is_none() && self.workspace.has_draft();
        if !self.workspace.show(conversation) {
            return;
        }
        self.completer.close();
        self.load_shown();
        if has_typed_early {
            self.completer.offer(None, &self.workspace, &self.setup);
            self.workspace.wake_agent();
        }
    }

    /// Shows a conversation that the user has chosen, and makes it the server's current conversation too.
    pub(super) fn focus(&mut self, conversation: Option<ConversationId>) {
        if let Some(conversation) = conversation {
            self.show(conversation);
            self.workspace
                .machines_mut()
                .send(Request::to(conversation, Action::Focus));
        }
    }

    pub(super) fn load_shown(&mut self) {
        self.workspace.load_shown(self.overlays.previewed_pane());
    }

    /// Sends a request, and buffers later key presses until the reply arrives. The reply may change which conversation
    /// or overlay should receive those keys.
    pub(super) fn send_and_pause_keys(&mut self, request: Request) {
        let number = self.workspace.machines_mut().send(request);
        self.typeahead.begin_move(number, Instant::now());
    }

    /// Runs a request that the user typed or chose. The terminal runs a few commands itself, and sends the others.
    fn dispatch(&mut self, request: Request) {
        match request.command() {
            Some(Command::Quit) => self.quit(),
            Some(Command::Help) => self.open_help(),
            Some(Command::Search(_)) => self.start_search(request),
            Some(Command::Overview) => self.open_overview(),
            // The reply may be a list of an option's values, and the next keys are meant for that list.
            Some(Command::Model(Some(_))) => self.send_and_pause_keys(request),
            Some(command) if asks_to_confirm(command) => {
                let number = self.workspace.machines_mut().send(request);
                self.typeahead.expect_dialog(number, Instant::now());
            }
            _ if request.description().flow.blocks_input() => self.send_and_pause_keys(request),
            _ => {
                self.workspace.machines_mut().send(request);
            }
        }
    }

    fn close_conversation(&mut self, conversation: ConversationId) {
        let summary = self.workspace.connections().summary(conversation);
        let warning = summary.and_then(|summary| self.hints.warn_before_closing(summary, self.setup.keymap()));
        let Some(warning) = warning else {
            return self.send_and_pause_keys(Request::to(conversation, Command::Close));
        };
        let is_shown = self
            .overlays
            .get_mut()
            .is_some_and(|overlay| overlay.show_warning(&warning));
        if !is_shown {
            self.hints.show(warning);
        }
    }

    pub(super) fn open_help(&mut self) {
        self.overlays.open_help(Pager::help(&self.setup.config));
    }

    pub(super) fn open_overview(&mut self) {
        self.overlays
            .open_overview(OverviewOverlay::new(self.workspace.summaries()));
    }

    pub(super) fn open_picker(&mut self) {
        if let Some(picker) = picker::create(None, Context::new(&self.setup, &self.workspace)) {
            self.overlays.open(picker);
        }
    }

    /// Opens the picker as soon as no other overlay is open.
    pub(super) fn enqueue_picker(&mut self) {
        if let Some(picker) = picker::create(None, Context::new(&self.setup, &self.workspace)) {
            self.overlays.enqueue(None, picker);
        }
    }

    pub(super) fn quit(&mut self) {
        let message = farewell(self.workspace.connections());
        self.phase = Phase::Quitting { message };
    }
}
