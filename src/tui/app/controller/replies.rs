//! Passes each reply from the server to the part of the terminal that shows the reply.

use super::App;
use crate::model::{ConversationId, Draft, Level, SearchPosition};
use crate::protocol::{
    Action, Command, DocumentKind, Flow, JobsCommand, Menu, MenuKind, Outcome, Purpose, Reply, Request,
};
use crate::tui::app::overlay::{CommitMessageEditor, Context, JobOutput, Overlay, ReviewOverlay, menus};
use crate::tui::components::{FilterMenu, Opener, Pager};
use crate::tui::terminal::{Program, TerminalCommand};

impl App {
    /// Handles a reply. If the reply is a dialog, `opener` says whether the user is waiting for it.
    pub(super) fn on_reply(&mut self, request: &Request, reply: Reply, opener: Opener) {
        let Some(reply) = self.offer_reply_to_overlay(request, reply) else {
            return;
        };
        if let Some(overview) = self.overlays.overview_mut() {
            overview.report_reply(request, &reply);
        }
        let Reply { text, outcome } = reply;
        if outcome == Outcome::Failed && self.offer_sign_in(request, &text, opener) {
            return;
        }
        let workspace = &mut self.workspace;
        match (outcome, request.conversation()) {
            (Outcome::Failed, _) => workspace.on_failure(request, &text, &mut self.hints),
            (Outcome::NotACommand(prompt), Some(conversation)) => {
                workspace.restore_unknown_command(conversation, &prompt.text, &text, self.setup.keymap())
            }
            (Outcome::Moved { conversation, at, .. }, _) => self.on_moved(request, conversation, at, &text),
            (Outcome::Menu(menu), _) => self.on_menu(request, text, menu, opener),
            (Outcome::Page(page), _) => workspace.add_page(request, &page, self.overlays.previewed_pane()),
            (Outcome::Draft { draft, history }, Some(conversation)) => {
                workspace.machines_mut().on_draft_loaded(conversation, draft, history);
                self.completer.refresh(workspace, &self.setup);
            }
            (Outcome::Unqueued(prompt), Some(conversation)) => workspace
                .machines_mut()
                .on_unqueued(conversation, Draft::prompt(prompt)),
            (Outcome::Edit(command), Some(conversation)) => self.on_edit(conversation, &command),
            (Outcome::TerminalLogin(login), Some(conversation))
                if let Some(Command::Login(Some(method))) = request.command() =>
            {
                let method = method.clone();
                let program = Program::Login { method, login };
                self.commands.push_back(TerminalCommand::Program(conversation, program))
            }
            (Outcome::Review(review), Some(conversation)) => {
                self.enqueue_unless_left(request, ReviewOverlay::new(conversation, *review))
            }
            (Outcome::Document(DocumentKind::Excerpt(_)), _) => self.enqueue_unless_left(request, Pager::excerpt(text)),
            (Outcome::Document(DocumentKind::JobOutput), _) => {
                self.enqueue_unless_left(request, JobOutput::new(text, request))
            }
            _ => self.on_done(request, text),
        }
    }

    /// Passes the reply to the open overlay. Returns `None` if the overlay consumed the reply, and otherwise returns
    /// the reply.
    fn offer_reply_to_overlay(&mut self, request: &Request, reply: Reply) -> Option<Reply> {
        let Some(overlay) = self.overlays.get_mut() else {
            return Some(reply);
        };
        let mut effects = Vec::new();
        let reply = overlay.on_reply(request, reply, &mut effects, Context::new(&self.setup, &self.workspace));
        self.apply(effects);
        reply
    }

    /// Lets the user edit `command`. If the action was started from the overview, this opens an editor on top of the
    /// overview. Otherwise it puts the command in the draft.
    fn on_edit(&mut self, conversation: ConversationId, command: &str) {
        let row_name = self.overlays.name_if_acted_on(conversation);
        match row_name.and_then(|name| CommitMessageEditor::new(conversation, name, command)) {
            Some(editor) => self.overlays.enqueue(Some(conversation), editor),
            None => {
                self.workspace.edit_command(conversation, command);
                self.hints
                    .show("Change the message between the quotes, and then send the command.");
            }
        }
    }

    fn on_done(&mut self, request: &Request, text: String) {
        match request {
            // No message is needed, because the picker reloads its list and the forgotten project disappears.
            Request::Forget(_) => {}
            Request::To(_, Action::LastAnswer) => self.commands.push_back(TerminalCommand::Copy(text)),
            // There are no jobs to list. The user may have only pressed ↓, so show a hint instead of adding a notice to
            // the transcript.
            Request::To(_, Action::Command(Command::Jobs(JobsCommand::List))) => self.hints.show(text),
            Request::View(_) if !text.is_empty() => self.hints.show(text),
            _ => self.workspace.show_reply(request, Level::Info, &text),
        }
    }

    fn on_moved(&mut self, request: &Request, conversation: ConversationId, at: Option<SearchPosition>, text: &str) {
        // If the user closed or cleared a tab that is not on screen, the terminal does not switch tabs.
        let is_elsewhere = self
            .workspace
            .current()
            .is_some_and(|current| request.conversation().is_some_and(|asked| asked != current));
        if is_elsewhere && !request.is_switch() {
            let is_removal = request.description().flow == Flow::Closes;
            return self
                .workspace
                .add_notice_in((!is_removal).then_some(conversation), Level::Info, text);
        }
        if self.workspace.connections().summary(conversation).is_some() {
            self.typeahead.on_arrival();
        } else {
            // The host's last tab has closed, so the keys that were typed ahead would go to another machine.
            self.typeahead.on_failed_move(self.workspace.has_draft());
        }
        let is_look = matches!(
            request,
            Request::Open {
                purpose: Purpose::Look,
                ..
            }
        );
        self.workspace
            .machines_mut()
            .set_unchosen(is_look.then_some(conversation));
        self.show(conversation);
        if is_look && self.workspace.summary().is_some_and(|summary| summary.last == 0) {
            self.welcome(text);
        } else if is_look {
            self.show_greeting(text);
        } else {
            self.workspace.add_notice(Level::Info, text);
        }
        if let Some(hit) = at
            && self.workspace.current() == Some(conversation)
        {
            self.workspace.move_view(|transcript| transcript.seek(hit));
        }
    }

    /// Queues a read-only overlay to be opened. The overlay is discarded if the user has switched to another
    /// conversation, or has left the overview, after sending `request`.
    fn enqueue_unless_left(&mut self, request: &Request, overlay: impl Overlay + 'static) {
        let asked_in = request.conversation();
        let is_awaited = |id| Some(id) == self.workspace.current() || self.overlays.name_if_acted_on(id).is_some();
        if asked_in.is_none_or(is_awaited) {
            self.overlays.enqueue(asked_in, overlay);
        }
    }

    fn on_menu(&mut self, request: &Request, text: String, mut menu: Menu, opener: Opener) {
        match menu.kind {
            MenuKind::Candidates | MenuKind::Listed | MenuKind::Actions => {
                self.workspace.show_reply(request, Level::Info, &text)
            }
            MenuKind::AnyProject => {
                self.workspace.add_notice(Level::Info, &text);
                self.enqueue_picker();
            }
            MenuKind::Trust | MenuKind::Consent | MenuKind::Problem | MenuKind::Confirm | MenuKind::Commit => {
                // A dialog about a conversation opens only while that conversation is on screen, or over the overview in
                // which its action began. If the dialog has to wait, the user will not be expecting it when it opens.
                let mut about = self.workspace.known_subject(request);
                if let Some(name) = request.conversation().and_then(|id| self.overlays.name_if_acted_on(id)) {
                    about = request.conversation();
                    // A late dialog can open while another row is chosen, so its title says which row it is about.
                    menu.title = menu.title.map(|title| format!("{title} · {name}"));
                }
                let must_wait = !self.overlays.may_open(about, self.workspace.current());
                let opener = if must_wait { Opener::Friday } else { opener };
                self.overlays
                    .enqueue(about, menus::dialog(&text, menu, opener, &self.workspace));
            }
            MenuKind::List | MenuKind::Files => {
                let mut list = FilterMenu::new(text, menus::items_for(menu.choices));
                // Only the lists of `/model` have number keys. In the list of modes, one wrong key could choose a mode
                // that skips all approvals. If there is a draft, the user may still be typing it, or may send it by
                // pressing Enter after the number. So the list then has no number keys.
                if matches!(request.command(), Some(Command::Model(_))) && !self.workspace.has_draft() {
                    list = list.with_number_keys();
                }
                self.enqueue_unless_left(request, list)
            }
        }
    }
}
