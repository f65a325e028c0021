//! Tests the whole `App` against a server that the test plays. This allows orders of events that a real server seldom
//! produces.

use futures::FutureExt;
use tokio::sync::mpsc;

use super::App;
use crate::client::Connections;
use crate::config::Config;
use crate::model::{ConversationId, ConversationState, Draft, Entry, EntryKind, Page, PageRange, Paths, Summary};
use crate::protocol::{
    Action, Channel, Choice, Command, Event, Greeting, Health, LaunchMode, MenuKind, NumberedRequest, Outcome, Reply,
    Request, Snapshot, Text,
};
use crate::tui::app::machines::Machines;
use crate::tui::app::setup::Setup;
use crate::tui::components::testing::{Drawn, drawn, keys};

const FIRST: ConversationId = ConversationId(1);
const SECOND: ConversationId = ConversationId(2);

/// A terminal that shows the first of two conversations in one folder.
struct Harness {
    app: App,
    events: mpsc::Sender<Event>,
    requests: mpsc::UnboundedReceiver<NumberedRequest>,
    unanswered: Vec<NumberedRequest>,
}

fn summary(id: i64) -> Summary {
    Summary::sample(id, "/r/api", ConversationState::Idle)
}

fn snapshot() -> Event {
    Event::Snapshot(Box::new(Snapshot {
        pid: 0,
        launch_mode: LaunchMode::OnDemand,
        conversations: vec![summary(1), summary(2)],
        active: summary(1).project.id,
        health: Health::default(),
        greeting: Greeting::default(),
    }))
}

impl Harness {
    fn new() -> Self {
        let nowhere = || "/nowhere".into();
        let paths = Paths {
            home: nowhere(),
            config: nowhere(),
            state: nowhere(),
            data: nowhere(),
        };
        let (sender, requests) = mpsc::unbounded_channel();
        let (events, receiver) = mpsc::channel(1);
        let connections = Connections::attached(Channel {
            requests: sender,
            events: receiver,
        });
        let machines = Machines::new(connections, &paths);
        let mut harness = Self {
            app: App::new(Setup::new(paths, Config::default(), Vec::new()), machines, None),
            events,
            requests,
            unanswered: Vec::new(),
        };
        harness.tell(snapshot());
        harness
    }

    fn tell(&mut self, event: Event) {
        self.events.try_send(event).unwrap();
        let event = self
            .app
            .workspace
            .machines_mut()
            .next_event()
            .now_or_never()
            .unwrap()
            .unwrap();
        self.app.on_machine_event(event);
    }

    fn press(&mut self, script: &str) {
        for event in keys(script) {
            self.app.on_input(event);
        }
    }

    /// Returns the requests that were sent since the last call.
    fn sent(&mut self) -> Vec<Request> {
        let known = self.unanswered.len();
        while let Ok(request) = self.requests.try_recv() {
            self.unanswered.push(request);
        }
        self.unanswered[known..]
            .iter()
            .map(|sent| sent.request.clone())
            .collect()
    }

    /// Answers the oldest unanswered request that equals `request`.
    #[track_caller]
    fn reply(&mut self, request: Request, reply: impl Into<Reply>) {
        self.sent();
        let index = self
            .unanswered
            .iter()
            .position(|sent| sent.request == request)
            .expect("it was not sent");
        let number = self.unanswered.remove(index).number;
        self.tell(Event::Reply {
            number,
            reply: reply.into(),
        });
    }

    #[track_caller]
    fn page(&mut self, conversation: ConversationId, text: &str) {
        let range = PageRange::Latest;
        let entries = vec![Entry {
            seq: 1,
            kind: EntryKind::Answer,
            text: text.to_owned(),
        }];
        self.reply(
            Request::Read { conversation, range },
            Outcome::Page(Page {
                conversation,
                range,
                entries,
                last: 1,
            }),
        );
    }

    #[track_caller]
    fn stored_draft(&mut self, conversation: ConversationId, text: &str) {
        self.reply(
            Request::to(conversation, Action::LoadDraft),
            Outcome::Draft {
                draft: Draft::prompt(text),
                history: Vec::new(),
            },
        );
    }

    fn screen(&mut self, height: u16) -> Drawn {
        drawn(60, height, |_, buffer| self.app.draw(buffer))
    }

    /// Saves the drafts as the timer would, and returns the drafts and prompts sent since the last call, in order.
    fn texts_sent(&mut self) -> Vec<String> {
        self.app.workspace.machines_mut().save_drafts();
        let describe = |request: &Request| match request.description().text {
            Text::Draft(text) => Some(format!("draft: {text}")),
            text => text.typed().map(|text| format!("sent: {text}")),
        };
        self.sent().iter().filter_map(describe).collect()
    }

    fn draft(&self) -> &str {
        self.app.workspace.composer().editor().text()
    }
}

#[test]
fn a_late_page_chunk_or_draft_stays_with_its_conversation() {
    let mut terminal = Harness::new();
    terminal.press("{alt-2}");
    terminal.page(FIRST, "of the first");
    terminal.stored_draft(FIRST, "first draft");
    terminal.page(SECOND, "of the second");
    terminal.tell(Event::Append {
        conversation: FIRST,
        seq: 1,
        text: " first chunk".into(),
    });
    let screen = terminal.screen(20);
    assert!(screen.shows("of the second") && !screen.shows("first"));
    terminal.press("{alt-1}");
    assert_eq!(terminal.draft(), "first draft");
}

#[test]
fn of_two_pages_only_the_later_counts() {
    let mut terminal = Harness::new();
    terminal.press("{alt-2}{alt-1}");
    terminal.page(FIRST, "before the gap");
    terminal.page(FIRST, "after the gap");
    assert!(terminal.screen(20).shows("after the gap"));
}

#[test]
fn only_what_is_shown_is_subscribed_to() {
    let mut terminal = Harness::new();
    terminal.press("{ctrl-l}{down}");
    assert_eq!(
        *terminal.app.workspace.connections().local().subscriptions(),
        [FIRST, SECOND].into()
    );
    terminal.press("{enter}");
    assert_eq!(
        *terminal.app.workspace.connections().local().subscriptions(),
        [SECOND].into()
    );
}

#[test]
fn the_view_is_reported_when_it_changes_and_after_each_snapshot() {
    let mut terminal = Harness::new();
    terminal.sent();
    terminal.app.on_input(crossterm::event::Event::FocusLost);
    assert_eq!(terminal.sent(), [Request::View(None)]);
    terminal.app.on_input(crossterm::event::Event::FocusGained);
    assert_eq!(terminal.sent(), [Request::View(Some(FIRST))]);
    terminal.tell(snapshot());
    assert_eq!(
        terminal.sent(),
        [
            Request::View(Some(FIRST)),
            Request::Read {
                conversation: FIRST,
                range: PageRange::Latest
            }
        ]
    );
}

#[test]
fn a_draft_goes_to_an_untitled_successor_and_stays_behind_for_a_titled_one() {
    for (title, carried) in [(None, "half typed"), (Some("earlier".to_owned()), "")] {
        let mut terminal = Harness::new();
        terminal.stored_draft(FIRST, "half");
        terminal.press(" typed");
        terminal.tell(Event::Summary(
            Summary {
                position: 1,
                title,
                ..summary(3)
            }
            .into(),
        ));
        terminal.tell(Event::Closed {
            conversation: FIRST,
            reason: None,
        });
        assert_eq!(terminal.app.workspace.current(), Some(ConversationId(3)));
        let left_behind = if carried.is_empty() { "half typed" } else { "" };
        assert!(
            terminal
                .sent()
                .contains(&Request::to(FIRST, Action::SaveDraft(Draft::prompt(left_behind))))
        );
        terminal.stored_draft(ConversationId(3), if carried.is_empty() { "" } else { "half" });
        assert_eq!(terminal.draft(), carried);
    }
}

#[test]
fn a_draft_that_could_not_be_saved_is_shown_when_its_conversation_goes() {
    let mut terminal = Harness::new();
    terminal.stored_draft(FIRST, "");
    terminal.press("precious");
    terminal.app.workspace.machines_mut().save_drafts();
    terminal.reply(
        Request::to(FIRST, Action::SaveDraft(Draft::prompt("precious"))),
        Reply::failed("The disk is full."),
    );
    terminal.tell(Event::Closed {
        conversation: FIRST,
        reason: None,
    });
    terminal.page(SECOND, "of the second");
    assert!(terminal.screen(20).shows("│ precious"));
    assert_eq!(terminal.draft(), "");
}

#[test]
fn a_prompt_takes_the_stored_draft_so_the_same_text_is_saved_again() {
    let mut terminal = Harness::new();
    terminal.stored_draft(FIRST, "again");
    terminal.press("{enter}");
    assert_eq!(terminal.texts_sent(), ["sent: again"]);
    terminal.press("again");
    assert_eq!(terminal.texts_sent(), ["draft: again"]);
}

#[test]
fn a_draft_that_a_prompt_took_while_it_was_loading_is_saved_again() {
    let mut terminal = Harness::new();
    terminal.press("quick{enter}");
    assert_eq!(terminal.texts_sent(), ["sent: quick"]);
    terminal.stored_draft(FIRST, "older");
    assert_eq!(terminal.texts_sent(), ["draft: older"]);
}

#[test]
fn the_stored_draft_is_emptied_before_text_that_does_not_take_it() {
    for (typed, sent) in [("!ls", "sent: ls"), ("/new fix it", "sent: fix it")] {
        let mut terminal = Harness::new();
        terminal.stored_draft(FIRST, "");
        terminal.press(typed);
        assert_eq!(terminal.texts_sent().len(), 1);
        terminal.press("{enter}");
        assert_eq!(terminal.texts_sent(), ["draft: ", sent]);
    }
}

#[test]
fn a_dialog_opens_only_over_the_conversation_that_it_asks_about() {
    let mut terminal = Harness::new();
    terminal.press("/delete{enter}{alt-2}");
    let delete = Request::to(FIRST, Command::Delete(None));
    terminal.reply(
        delete.clone(),
        Reply::confirm("Delete it?", "Delete this one?".into(), "Delete", delete),
    );
    assert!(!terminal.screen(20).shows("Delete this one?"));
    terminal.press("{alt-1}");
    assert!(terminal.screen(20).shows("Delete this one?"));
}

#[test]
fn typing_goes_to_the_draft_only_if_the_dialog_opened_by_itself() {
    let delete = Request::to(FIRST, Command::Delete(None));
    let dialog = || Reply::confirm("Delete it?", String::new(), "Delete", delete.clone());
    let mut terminal = Harness::new();
    terminal.press("/delete{enter}");
    terminal.reply(delete.clone(), dialog());
    terminal.press("y");
    assert!(terminal.screen(20).shows("▸ 1. Delete"));
    terminal.press("{esc}");
    assert!(!terminal.screen(20).shows("Delete it?") && !terminal.screen(20).shows("❯ y"));

    terminal.press("wh");
    terminal.tell(Event::Offer {
        conversation: FIRST,
        reply: dialog(),
    });
    terminal.press("y 1");
    assert!(terminal.screen(20).shows("❯ why 1") && terminal.screen(20).shows("▸ 2. Cancel"));
}

#[test]
fn an_answer_typed_ahead_of_a_dialog_reaches_neither_the_draft_nor_the_agent() {
    let delete = Request::to(FIRST, Command::Delete(None));
    let mut terminal = Harness::new();
    terminal.press("/delete{enter}yes{enter}");
    terminal.reply(
        delete.clone(),
        Reply::confirm("Delete it?", String::new(), "Delete", delete.clone()),
    );
    let screen = terminal.screen(20);
    assert!(screen.shows("▸ 1. Delete (y)") && screen.shows("Press Enter again"));

    terminal.press("{esc}/delete{enter}");
    terminal.reply(delete, Reply::failed("There is nothing to delete.".to_owned()));
    terminal.press("y{enter}");
    assert!(terminal.screen(20).shows("Your answer was not sent"));
    assert!(!terminal.app.workspace.has_draft());
    assert!(!terminal.texts_sent().contains(&"sent: y".to_owned()));
}

#[test]
fn a_prompt_typed_into_a_dialog_that_interrupts_a_switch_arrives_with_the_switch() {
    let switch = Request::to(FIRST, Command::PreviousProject);
    let mut terminal = Harness::new();
    terminal.app.send_and_pause_keys(switch.clone());
    terminal.press("now fix");
    terminal.reply(
        switch.clone(),
        Reply::confirm("Go there?", String::new(), "Go", switch.clone()),
    );
    terminal.press(" bug 1{enter}");
    terminal.screen(20);
    terminal.app.after_draw();
    terminal.press("y{enter}");
    terminal.app.show(SECOND);
    terminal.reply(switch, Reply::default());
    assert_eq!(terminal.app.workspace.current(), Some(SECOND));
    assert_eq!(terminal.app.workspace.composer().editor().text(), "now fix bug 1");
}

#[test]
fn trouble_with_the_store_shows_over_any_overlay_until_it_ends() {
    let mut terminal = Harness::new();
    terminal.tell(Event::Health(Health {
        store_trouble: Some("The disk is full.".into()),
        ..Health::default()
    }));
    terminal.press("{f1}");
    assert!(
        [10, 40]
            .into_iter()
            .all(|height| terminal.screen(height).shows("The disk is full."))
    );
    terminal.tell(Event::Health(Health::default()));
    assert!(!terminal.screen(40).shows("The disk is full."));
}

#[test]
fn drawing_sends_nothing_and_the_step_after_it_reads_on() {
    let mut terminal = Harness::new();
    let range = PageRange::Latest;
    let entries = vec![Entry {
        seq: 9,
        kind: EntryKind::Answer,
        text: "ninth".into(),
    }];
    terminal.reply(
        Request::Read {
            conversation: FIRST,
            range,
        },
        Outcome::Page(Page {
            conversation: FIRST,
            range,
            entries,
            last: 9,
        }),
    );
    terminal.screen(20);
    assert_eq!(terminal.sent(), []);
    terminal.app.after_draw();
    assert_eq!(
        terminal.sent(),
        [Request::Read {
            conversation: FIRST,
            range: PageRange::Before(9)
        }]
    );
}

fn search_for(text: &str) -> Request {
    Request::to(FIRST, Command::Search(text.to_owned()))
}

fn hits(title: &str) -> Reply {
    let hit = Choice::new("a hit", "today", Request::reopen(SECOND));
    Reply::menu(title, MenuKind::List, vec![hit])
}

#[test]
fn a_search_shows_its_progress_and_opens_no_menu_after_it_was_stopped_or_replaced() {
    let mut terminal = Harness::new();
    terminal.press("/search one{enter}");
    terminal.tell(Event::SearchProgress(42));
    assert!(terminal.screen(20).shows("Searching… 42% · Esc stops"));
    terminal.sent();
    terminal.press("{esc}");
    assert_eq!(terminal.sent(), [Request::StopSearch]);
    terminal.reply(search_for("one"), hits("Hits for one"));
    assert!(!terminal.app.overlays.is_open());

    terminal.press("/search two{enter}/search three{enter}");
    assert!(terminal.sent().contains(&Request::StopSearch));
    terminal.reply(search_for("two"), hits("Hits for two"));
    assert!(!terminal.app.overlays.is_open());
    terminal.reply(search_for("three"), hits("Hits for three"));
    assert!(terminal.screen(20).shows("Hits for three"));
}

#[test]
fn ctrl_c_stops_a_search_as_esc_does_and_does_not_count_towards_quitting() {
    let mut terminal = Harness::new();
    terminal.press("/search one{enter}");
    terminal.sent();
    terminal.press("{ctrl-c}");
    assert_eq!(terminal.sent(), [Request::StopSearch]);
    terminal.press("{ctrl-c}");
    assert!(!terminal.app.is_leaving());
}

#[test]
fn a_line_separates_the_draft_from_the_status_line_unless_the_screen_is_short() {
    let mut terminal = Harness::new();
    assert!(terminal.screen(20).lines()[18].starts_with("───"));
    assert!(terminal.screen(19).lines()[17].starts_with("❯ "));
}

#[test]
fn results_wait_for_enter_if_the_user_has_gone_on_working() {
    for (meanwhile, to_empty_draft) in [("he", "{backspace}{backspace}"), ("{alt-2}", "")] {
        let mut terminal = Harness::new();
        terminal.press("/search one{enter}");
        terminal.press(meanwhile);
        terminal.reply(search_for("one"), hits("Hits for one"));
        assert!(!terminal.app.overlays.is_open() && terminal.screen(20).shows("The search has results"));
        terminal.press(to_empty_draft);
        terminal.press("{enter}");
        assert!(terminal.screen(20).shows("Hits for one"));
    }
}
