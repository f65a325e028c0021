//! Random work on two machines whose projects have the same names, while the link between them keeps failing.

use std::collections::{HashMap, HashSet};
use std::process::Child;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;

use super::records::{self, PROJECTS, recorded};
use super::{journal, setting, was_taken};
use crate::support::*;

const TURNS: [&str; 5] = ["", "", "flood 400 && ", "run make && ", "tools 5 && think && "];
/// Typed after a prompt. If the editor shows this text together with the prompt, the terminal has
/// handled the Enter and has kept the prompt. The terminal's own warning disappears at the next key.
const AFTER_ENTER: &str = "§";
/// The run shuffles this list, uses it up, and shuffles it again. So even a short run has every kind of fault.
const FAULTS: [Fault; 11] = [
    Fault::Cut,
    Fault::Cut,
    Fault::Hang,
    Fault::HangThenCut,
    Fault::Silence,
    Fault::Refuse,
    Fault::KillServer(Machine::Host),
    Fault::KillServer(Machine::Local),
    Fault::KillTerminalWhileRefused,
    Fault::KillTerminalWhileStranded,
    Fault::KillTerminalWhileStranded,
];
/// The projects, in the order of their tabs.
const PLACES: [Place; 4] = [
    Place(Machine::Local, 0),
    Place(Machine::Local, 1),
    Place(Machine::Host, 0),
    Place(Machine::Host, 1),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Cut,
    /// The link holds its data back for a moment, and then goes on.
    Hang,
    /// The link holds its data back, and then loses it.
    HangThenCut,
    /// The link is silent until the terminal gives it up. It delivers its data after the next link has opened.
    Silence,
    Refuse,
    KillServer(Machine),
    KillTerminalWhileRefused,
    /// The old terminal's link delivers its data while the next terminal sends the same prompts again.
    KillTerminalWhileStranded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Machine {
    Local,
    Host,
}

/// What has become of the prompt that was typed in a round.
enum Typed {
    Sent,
    /// An earlier terminal has put the prompt back into its editor.
    GivenBack,
}

/// A machine, and an index into [`PROJECTS`].
#[derive(Clone, Copy, Debug, PartialEq)]
struct Place(Machine, usize);

impl Place {
    fn name(self) -> String {
        match self.0 {
            Machine::Local => format!("local:~/{}", PROJECTS[self.1]),
            Machine::Host => format!("devbox:~/{}", PROJECTS[self.1]),
        }
    }

    fn shown_on(terminal: &Terminal) -> Option<Self> {
        let screen = terminal.screen();
        let status_line = screen.lines().last()?;
        let project = PROJECTS.iter().position(|name| status_line.contains(&name[6..]))?;
        if status_line.contains("devbox:") {
            Some(Self(Machine::Host, project))
        } else {
            Some(Self(Machine::Local, project))
        }
    }
}

struct World {
    // Dropped in this order: the terminal would start the servers again.
    terminal: Terminal,
    host: RemoteHost,
    local: Sandbox,
    rng: Rng,
    /// The place that each prompt is for, by its mark.
    meant: HashMap<String, Place>,
    acknowledged: HashSet<String>,
    scripts: Vec<(Child, String)>,
}

#[test]
fn no_prompt_is_lost_repeated_or_sent_to_the_wrong_machine() {
    let mut world = World::new(setting("FRIDAY_SEED", 1));
    let mut faults = Vec::new();
    for round in 0..setting("FRIDAY_FAULTS", FAULTS.len() as u64) {
        if faults.is_empty() {
            faults.extend(FAULTS);
            world.rng.shuffle(&mut faults);
        }
        let fault = faults.pop().unwrap();
        world.note(&format!("round {round}: {fault:?}"));
        world.round(fault);
    }
    world.finish();
}

impl World {
    fn new(seed: u64) -> Self {
        let (mut local, mut host) = Sandbox::with_devbox();
        local.keep_on_failure();
        host.change(Sandbox::keep_on_failure);
        journal::note(&local, format!("seed {seed}, and the host is {}", host.shown("")));
        for machine in [&local, &*host] {
            for project in &PROJECTS[..2] {
                machine.send(PROJECTS[0], &format!("/project ~/{project}"));
            }
        }
        let terminal = local.terminal("", &[]);
        terminal.wait("4 devbox:");
        Self {
            terminal,
            host,
            local,
            rng: Rng::with_seed(seed),
            meant: HashMap::new(),
            acknowledged: HashSet::new(),
            scripts: Vec::new(),
        }
    }

    fn note(&self, text: &str) {
        journal::note(&self.local, format!("{text}\n{}", self.terminal.screen()));
    }

    fn sandbox(&self, machine: Machine) -> &Sandbox {
        match machine {
            Machine::Local => &self.local,
            Machine::Host => &self.host,
        }
    }

    /// Returns a project on the host three times out of four.
    fn any_place(&mut self) -> Place {
        PLACES[self.rng.choice([0, 1, 2, 2, 2, 3, 3, 3]).unwrap()]
    }

    fn prompt(&mut self, place: Place) -> (String, String) {
        let mark = format!("{}.{}", place.1, self.meant.len());
        self.meant.insert(mark.clone(), place);
        (format!("{}echo ~{mark}~", self.rng.choice(TURNS).unwrap()), mark)
    }

    fn pause(&mut self) {
        std::thread::sleep(Duration::from_micros(self.rng.u64(..250).pow(2)));
    }

    fn round(&mut self, fault: Fault) {
        let latency = self.rng.choice([0, 10, 40]).unwrap();
        self.host.set_latency(Duration::from_millis(latency));
        let place = self.any_place();
        self.go_to(place);
        self.start_script();
        let mark;
        if self.rng.bool() {
            mark = self.type_something(place);
            self.pause();
            self.begin(fault);
        } else {
            self.pause();
            self.begin(fault);
            mark = self.type_something(place);
        }
        self.pause();
        match self.end(fault, &mark) {
            Typed::Sent => self.wait_for_prompt(&mark),
            Typed::GivenBack => self.wait_pressing_keys("the draft", || self.is_draft(&mark)),
        }
        self.reconnect();
        self.host.resume();
        self.check_records();
    }

    fn go_to(&self, place: Place) {
        let tab = PLACES.iter().position(|other| *other == place).unwrap();
        self.terminal
            .keys(alt(char::from(b'1' + tab as u8)))
            .wait_that(&place.name(), |it| Place::shown_on(it) == Some(place));
    }

    fn start_script(&mut self) {
        let place = self.any_place();
        let (prompt, mark) = self.prompt(place);
        let name = place.name();
        let mut args = vec!["send", "--project", &name, &prompt];
        if self.rng.bool() {
            args.insert(1, "--no-wait");
        }
        let script = self.local.spawn("", &args);
        journal::note(&self.local, format!("script {}: {args:?}", script.id()));
        self.scripts.push((script, mark));
    }

    /// Sends a prompt from the tab of `shown`, and returns its mark. An approval or a switch may come first.
    fn type_something(&mut self, shown: Place) -> String {
        let mut keys = ctrl('u').repeat(9);
        let mut place = shown;
        if self.terminal.shows("Enter answers") && self.rng.bool() {
            keys += &format!("{DOWN}{ENTER}");
        }
        if self.rng.u8(..3) == 0 {
            // The prompt is typed ahead, and must not run in the project that is being left, even if the switch fails.
            place = self.any_place();
            keys += &format!("/project {}{ENTER}{}", place.name(), ctrl('u'));
        }
        let (prompt, mark) = self.prompt(place);
        self.note(&format!("typing {keys:?}, then {prompt}"));
        self.terminal.keys(format!("{keys}{prompt}{ENTER}"));
        // At an approval, an Enter in the middle of a burst of keys counts as pasted. The pause lets some of them answer.
        self.pause();
        self.terminal.keys(AFTER_ENTER);
        mark
    }

    fn begin(&mut self, fault: Fault) {
        self.note("the fault begins");
        match fault {
            Fault::Cut => self.host.cut(),
            Fault::Hang | Fault::HangThenCut => self.host.hang(),
            Fault::Silence => {
                // Otherwise the terminal would connect again so quickly that the test could miss the offline mark.
                self.host.refuse();
                self.host.strand();
            }
            Fault::KillTerminalWhileStranded => self.host.strand(),
            Fault::Refuse | Fault::KillTerminalWhileRefused => {
                self.host.refuse();
                self.host.cut();
            }
            Fault::KillServer(machine) => self.sandbox(machine).kill_server(),
        }
    }

    fn end(&mut self, fault: Fault, mark: &str) -> Typed {
        let mut typed = Typed::Sent;
        match fault {
            Fault::Cut => {}
            Fault::Hang => self.host.resume(),
            Fault::HangThenCut => {
                self.host.cut();
                self.host.resume();
            }
            Fault::Silence | Fault::Refuse => {
                self.terminal.wait("⊘");
                self.host.accept();
            }
            Fault::KillServer(machine) => {
                for project in &PROJECTS[..2] {
                    self.sandbox(machine).run(project, &["send", "--no-wait", "/queue run"]);
                }
            }
            Fault::KillTerminalWhileRefused => {
                typed = self.replace_terminal(mark);
                self.host.accept();
            }
            Fault::KillTerminalWhileStranded => {
                typed = self.replace_terminal(mark);
                self.pause();
                self.host.resume();
            }
        }
        self.note("the fault has ended");
        typed
    }

    /// Kills the terminal once it has read the prompt. Returns whether the prompt was sent or given back.
    fn replace_terminal(&mut self, mark: &str) -> Typed {
        let place = self.meant[mark];
        let is_sending = |row: &str| row.contains("Sending:") && row.contains(&format!("~{mark}~"));
        let draft_in = wait_for(|| {
            let (screen, shown) = (self.terminal.screen(), Place::shown_on(&self.terminal));
            if shown == Some(place) && (self.is_stored(mark) || screen.lines().any(is_sending)) {
                Ok(None)
            } else if self.is_given_back(mark) {
                Ok(Place::shown_on(&self.terminal))
            } else {
                Err(format!("{mark} to be read on\n{screen}"))
            }
        });
        if draft_in.is_some() {
            let text = format!("~{mark}~");
            wait_until("the draft to be saved", || {
                self.local.state_holds(&text) || self.host.state_holds(&text)
            });
        }
        self.note("killing the terminal");
        signal(self.terminal.pid(), Signal::KILL);
        wait_until("the terminal to die", || !is_alive(self.terminal.pid()));
        self.terminal = self.local.terminal("", &[]);
        let last = draft_in.unwrap_or(place);
        self.terminal.wait_that("the last remote tab, or a local one", |it| {
            Place::shown_on(it).is_some_and(|shown| shown == last || [shown.0, last.0] == [Machine::Local; 2])
        });
        if draft_in.is_none() {
            // The old terminal may not have saved this text.
            self.terminal.keys(AFTER_ENTER);
            return Typed::Sent;
        }
        self.go_to(last);
        Typed::GivenBack
    }

    fn is_stored(&self, mark: &str) -> bool {
        recorded(self.sandbox(self.meant[mark].0)).contains_key(mark)
    }

    fn editor_shows(&self, text: &str) -> bool {
        let screen = self.terminal.screen();
        let mut editor = screen.lines().rev().skip(2).take_while(|row| !row.starts_with('─'));
        editor.any(|row| row.contains(text))
    }

    fn is_draft(&self, mark: &str) -> bool {
        self.editor_shows(&format!("~{mark}~"))
    }

    /// Returns true if the prompt is in the editor, because a switch before it has failed or it was refused. A prompt
    /// that is typed at an approval is an answer, and answers are refused while the host is offline.
    fn is_given_back(&self, mark: &str) -> bool {
        self.is_draft(mark) && self.editor_shows(AFTER_ENTER)
    }

    /// Returns true if the terminal shows the prompt as an answer that an earlier terminal could not deliver.
    fn is_shown_as_unconfirmed(&self, mark: &str) -> bool {
        let screen = self.terminal.screen();
        let mut rows = screen.lines().zip(screen.lines().skip(1));
        rows.any(|(row, next)| row.contains("has not sent it again:") && next.contains(&format!("~{mark}~")))
    }

    fn wait_for_prompt(&mut self, mark: &str) {
        self.wait_pressing_keys(&format!("{mark} to be stored"), || {
            self.is_stored(mark) || self.is_given_back(mark) || self.is_shown_as_unconfirmed(mark)
        });
        if self.is_stored(mark) {
            self.acknowledged.insert(mark.to_owned());
        } else {
            self.note(&format!("{mark} was given back"));
        }
    }

    /// Waits, and presses a key while the host is offline. Without a key in one of the host's tabs, the pauses between
    /// the attempts to connect would grow to a minute.
    fn wait_pressing_keys(&self, what: &str, check: impl Fn() -> bool) {
        self.terminal.wait_that(what, |terminal| {
            let is_done = check();
            if !is_done && terminal.shows("⊘") {
                terminal.keys(ctrl('e'));
            }
            is_done
        });
    }

    fn reconnect(&self) {
        if Place::shown_on(&self.terminal).is_none_or(|place| place.0 == Machine::Local) {
            self.go_to(PLACES[2]);
        }
        self.wait_pressing_keys("the link to return", || !self.terminal.shows("⊘"));
    }

    fn check_records(&mut self) {
        let has_ended = |(script, _): &mut (Child, String)| script.try_wait().unwrap().is_some();
        for (script, mark) in self.scripts.extract_if(.., has_ended) {
            if was_taken(&self.local, script) {
                self.acknowledged.insert(mark);
            }
        }
        for machine in [Machine::Local, Machine::Host] {
            let mut acknowledged = self.acknowledged.clone();
            acknowledged.retain(|mark| self.meant[mark].0 == machine);
            records::check(self.sandbox(machine), &acknowledged, &HashMap::new());
            for mark in recorded(self.sandbox(machine)).keys() {
                assert_eq!(self.meant[mark].0, machine, "{mark} reached the wrong machine");
            }
        }
    }

    fn finish(mut self) {
        // A script may wait behind an approval that nobody answers, or start a server again after it has reconnected.
        wait_until("every script to end", || {
            self.local.stop();
            self.host.stop();
            self.check_records();
            self.scripts.is_empty()
        });
        for machine in [Machine::Local, Machine::Host] {
            let sandbox = self.sandbox(machine);
            let (stored, run) = (recorded(sandbox).len(), sandbox.agent_log("session/prompt").len());
            println!("{machine:?}: {stored} prompts stored, {run} turns run");
        }
    }
}
