//! The terminal's state.

mod composing;
mod input;
mod news;
mod replies;

use crate::model::ConversationState;
use crate::model::Level;
use crate::model::Paths;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::Tab;
use crate::project;
use crate::util::text::pluralize;
use std::collections::HashMap;
use std::collections::VecDeque;
use std::time::Duration;

use crossterm::event::Event;
use tokio::time::Instant;

use super::completion::Completion;
use super::decision::Decision;
use super::editor::Editor;
use super::editor::typed;
use super::errand::TerminalCommand;
use super::link::Requests;
use super::menu::Menu;
use super::pager::Pager;
use super::pane::Pane;
use super::picker::Picker;
use super::picker::Source;
use super::selection::Selection;
use crate::config::Config;
use crate::project::Scope;
use crate::protocol::BridgeStatus;
use crate::protocol::LaunchMode;
use crate::protocol::Request;
use crate::protocol::Suggestion;
use crate::store;
use crate::store::StateKey;

const DRAFT_PAUSE: Duration = Duration::from_millis(300);
/// How long keys wait to learn which project they belong to.
const MOVE_PATIENCE: Duration = Duration::from_secs(2);
/// How long the old screen stays while a transcript loads, rather than flashing an empty one.
const LOAD_PATIENCE: Duration = Duration::from_millis(50);

pub enum Overlay {
    Picker(Box<Picker>),
    Menu(Menu<Pick>),
    Decision(Decision<Pick>),
    Pager(Pager),
}

/// What choosing an item of a menu does.
pub enum Pick {
    Nothing,
    Send(Request),
    Draft(String),
}

pub struct App {
    pub paths: Paths,
    pub config: Config,
    pub requests: Requests,
    /// `None` while no core is attached.
    pub lifetime: Option<LaunchMode>,
    pub tabs: Vec<Tab>,
    pub bridge: Option<BridgeStatus>,
    has_focus: bool,
    active: Option<ProjectId>,
    pub panes: HashMap<ProjectId, Pane>,
    /// The project that this terminal shows, which only its own input changes.
    pub current: Option<ProjectId>,
    previous: Option<Project>,
    /// Takes what is typed before there is a project to show.
    pub lobby: Editor,
    pub overlay: Option<Overlay>,
    pub completion: Option<Completion>,
    pub selection: Option<Selection>,
    /// The columns that each tab was last drawn in.
    pub tab_columns: Vec<(std::ops::Range<usize>, ProjectId)>,
    pub errands: VecDeque<TerminalCommand>,
    /// A line that stays until the next key.
    pub hint: Option<String>,
    /// Set to leave, with what to print.
    pub leaving: Option<Option<String>>,
    /// Where `friday PROJECT` asked to go.
    destination: Option<Project>,
    /// Notes for whichever project is shown next.
    pending_notes: Vec<(Level, String)>,
    /// The request whose reply decides where the next keys go, and those keys.
    moving: Option<(u64, Instant)>,
    held: VecDeque<Event>,
    /// The draft was begun for another project than the one it is in, so the next Enter only says that.
    is_astray: bool,
    quit_is_armed: bool,
    save_at: Option<Instant>,
    watch_began: Instant,
    ticked: Instant,
    refused_drafts: Vec<String>,
}

impl App {
    pub fn new(paths: Paths, config: Config, destination: Option<Project>) -> Self {
        Self {
            paths,
            config,
            destination,
            requests: Requests::default(),
            lifetime: None,
            tabs: Vec::new(),
            bridge: None,
            has_focus: true,
            active: None,
            panes: HashMap::new(),
            current: None,
            previous: None,
            lobby: Editor::default(),
            overlay: None,
            completion: None,
            selection: None,
            tab_columns: Vec::new(),
            errands: VecDeque::new(),
            hint: None,
            leaving: None,
            pending_notes: Vec::new(),
            moving: None,
            held: VecDeque::new(),
            is_astray: false,
            quit_is_armed: false,
            save_at: None,
            watch_began: Instant::now(),
            ticked: Instant::now(),
            refused_drafts: Vec::new(),
        }
    }

    fn find_tab(&self, project: &ProjectId) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.project.id == *project)
    }

    pub fn tab(&self) -> Option<&Tab> {
        self.find_tab(self.current.as_ref()?)
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.panes.get(self.current.as_ref()?)
    }

    pub fn pane_mut(&mut self) -> Option<&mut Pane> {
        self.panes.get_mut(self.current.as_ref()?)
    }

    pub fn editor(&mut self) -> &mut Editor {
        match self.current.as_ref().and_then(|current| self.panes.get_mut(current)) {
            Some(pane) => &mut pane.editor,
            None => &mut self.lobby,
        }
    }

    /// Makes `project` the one on screen.
    fn show(&mut self, project: &ProjectId) {
        let Some(tab) = self.find_tab(project).filter(|_| self.current.as_ref() != Some(project)).cloned() else {
            return;
        };
        self.previous = self.tab().map(|tab| tab.project.clone()).or(self.previous.take());
        if let Some(left) = self.pane_mut() {
            left.leave();
        }
        self.current = Some(project.clone());
        self.completion = None;
        let pane = self.panes.entry(project.clone()).or_insert_with(|| {
            self.requests.send(Request::Recall { project: project.clone() });
            Pane::new(&tab)
        });
        pane.follow(&tab);
        let typed_early = self.lobby.take();
        pane.editor.insert(&typed_early);
        self.pending_notes.drain(..).for_each(|(level, text)| pane.transcript.note(level, &text));
        self.watch();
        if !typed_early.is_empty() {
            self.offer_completions(None);
            self.wake_agent();
        }
    }

    /// Asks for the current transcript afresh.
    fn watch(&mut self) {
        if let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) {
            let range = pane.transcript.unload();
            self.requests.send(Request::Watch { project, range });
            self.watch_began = Instant::now();
        }
    }

    pub fn note(&mut self, level: Level, text: &str) {
        match self.pane_mut() {
            _ if text.is_empty() => {}
            Some(pane) => pane.transcript.note(level, text),
            None => self.pending_notes.push((level, text.to_owned())),
        }
    }

    fn has_typed(&mut self) -> bool {
        !self.held.is_empty() || !self.editor().is_empty()
    }

    fn follow_end(&mut self) {
        if let Some(transcript) = self.pane_mut().map(|pane| &mut pane.transcript).filter(|it| !it.is_following()) {
            transcript.follow();
            if !transcript.has_newest() || !transcript.is_loaded() {
                self.watch();
            }
        }
    }

    /// Sends a request that may lead to another project, and keeps keys back until it is known which.
    fn go(&mut self, request: Request) {
        self.moving = Some((self.requests.send(request), Instant::now() + MOVE_PATIENCE));
    }

    fn open_picker(&mut self, suggestion: Option<Suggestion>) {
        if let Some(source) = self.tab().map(|tab| self.project_source(tab.project.clone(), suggestion)) {
            self.overlay = Some(Overlay::Picker(Picker::open(source, "", self.paths.home.clone()).into()));
        }
    }

    /// Reads the folders again, for the same query.
    fn refresh_picker(&mut self) {
        let source = self.tab().map(|tab| self.project_source(tab.project.clone(), None));
        if let (Some(Overlay::Picker(picker)), Some(source)) = (&mut self.overlay, source) {
            picker.reload(source);
        }
    }

    fn project_source(&self, current: Project, suggestion: Option<Suggestion>) -> impl Source + use<> {
        let (database, home) = (self.paths.database(), self.paths.home.clone());
        let (roots, previous) = (self.config.roots(&home), self.previous.clone());
        move || {
            let (recent, grants, stored_previous) =
                store::peek(&database, |db| Ok((db.recent()?, db.grants()?, db.mark(StateKey::Previous)?)))?;
            let stored_previous =
                recent.iter().find(|recent| Some(&*recent.project.id.0) == stored_previous.as_deref());
            let previous =
                previous.or(stored_previous.map(|recent| recent.project.clone())).filter(|it| it.id != current.id);
            let scope = Scope {
                base: current.path().to_owned(),
                near: project::siblings_dir(&current),
                home,
                recent,
                roots,
                grants,
            };
            Ok(match suggestion {
                Some(Suggestion::ChildrenOf(dir)) => (Scope { near: Some(dir.path().to_owned()), ..scope }, None),
                Some(Suggestion::Project(project)) => (scope, Some(project)),
                None => (scope, previous),
            })
        }
    }

    pub fn copy(&mut self, text: String) {
        self.hint = Some(format!("Copied {}.", pluralize(text.lines().count(), "line")));
        self.errands.push_back(TerminalCommand::Copy(text));
    }

    /// Waits for work that runs beside the UI to get somewhere. Safe to cancel.
    pub async fn background(&mut self) {
        match (&mut self.overlay, &mut self.completion) {
            (Some(Overlay::Picker(picker)), _) => {
                let step = picker.progress().await;
                self.picker_step(step);
            }
            (_, Some(completion)) => {
                completion.progress().await;
                if completion.is_accepting {
                    self.complete();
                }
            }
            _ => std::future::pending().await,
        }
        self.carry_on();
    }

    /// When [`Self::tick`] is next needed. An idle terminal needs none.
    pub fn deadline(&self) -> Option<Instant> {
        let menu = if let Some(Overlay::Decision(decision)) = &self.overlay { Some(decision.armed_at) } else { None };
        let question = self.pane().and_then(|pane| pane.asking.as_ref()?.armed_at());
        let arming = menu.into_iter().chain(question).filter(|at| *at > self.ticked);
        arming.chain(self.save_at).chain(self.moving.map(|(_, until)| until)).min()
    }

    pub fn tick(&mut self) {
        let now = Instant::now();
        self.ticked = now;
        if self.save_at.take_if(|at| *at <= now).is_some() {
            self.save_drafts();
        }
        self.moving.take_if(|(_, until)| *until <= now);
        self.carry_on();
    }

    pub fn hold_frame_until(&self) -> Option<Instant> {
        self.pane().filter(|pane| !pane.transcript.is_loaded()).map(|_| self.watch_began + LOAD_PATIENCE)
    }

    pub fn save_drafts(&mut self) {
        for (project, pane) in &mut self.panes {
            if let Some(stored) = pane.stored_draft.as_mut().filter(|stored| *stored != pane.editor.text()) {
                pane.editor.text().clone_into(stored);
                self.requests.send(Request::SaveDraft { project: project.clone(), text: stored.clone() });
            }
        }
    }

    /// Also saves those that look saved, since a prompt from another terminal clears the core's copy.
    pub fn save_drafts_for_good(&mut self) {
        for pane in self.panes.values_mut().filter(|pane| !pane.editor.is_empty() && self.lifetime.is_some()) {
            pane.stored_draft.iter_mut().for_each(String::clear);
        }
        self.save_drafts();
    }

    /// Everything typed that would be lost with this process.
    pub fn unsaved(&self) -> Vec<String> {
        let never_stored =
            self.panes.values().filter(|pane| pane.stored_draft.is_none()).map(|pane| pane.editor.text());
        let refused =
            self.refused_drafts.iter().filter(|text| self.panes.values().any(|pane| pane.editor.text() == *text));
        let held: String = self.held.iter().filter_map(typed).collect();
        let all = self.requests.unsaved().into_iter().chain(never_stored).chain(refused.map(String::as_str));
        all.chain([self.lobby.text(), &held]).filter(|text| !text.trim().is_empty()).map(str::to_owned).collect()
    }

    fn quit(&mut self) {
        let busy = self
            .tabs
            .iter()
            .any(|tab| tab.state.is_busy() && (tab.state != ConversationState::Starting || !tab.queue.is_empty()));
        let why = match self.lifetime {
            Some(_) if self.bridge.is_some() => Some("for Telegram"),
            Some(LaunchMode::OnDemand) if busy => Some("until its turns have ended"),
            Some(LaunchMode::Foreground | LaunchMode::Supervised) => Some("under `friday serve`"),
            _ => None,
        };
        self.leaving = Some(
            why.map(|why| format!("Friday keeps running {why}. `friday` comes back to it; `friday stop` ends it.")),
        );
    }
}
