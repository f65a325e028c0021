//! Random work in several projects and their conversations, with a fault at a random moment of each round.
//!
//! `FRIDAY_FAULTS=1000 FRIDAY_SEED=2 cargo test fault_run` runs longer, or differently. The seed fixes
//! what is done and when; where that catches each process is up to the machine.

mod files;
mod journal;
mod landing;
mod links;
mod records;
mod until;

use std::collections::{HashMap, HashSet};
use std::process::Child;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use self::records::{PROJECTS, marks, recorded, texts};
use crate::support::bot::{Bot, Fault, USER};
use crate::support::*;

const MOST_TABS: usize = 4;
const TURNS: [&str; 6] = [
    "",
    "",
    "flood 400 && ",
    "run make && ",
    "tools 5 && think && ",
    files::WRITING,
];
/// A long outage lasts this many rounds, and what the phone writes meanwhile arrives over ten minutes old.
const OUTAGE_ROUNDS: u32 = 8;
/// The reasons for which the terminal gives a prompt back. For example, the prompt was to refuse an approval that has
/// gone since, or whose conversation has.
const REFUSALS: [&str; 3] = [
    "queue is full",
    "That question is no longer open.",
    "This draft was not saved",
];

struct World {
    // Dropped in this order: the terminal would start another server.
    terminal: Terminal,
    sandbox: Sandbox,
    bot: Bot,
    rng: Rng,
    prompts_made: u32,
    scripts: Vec<(Child, Option<String>)>,
    acknowledged: HashSet<String>,
    /// The conversation that a prompt was addressed to, by its mark.
    addressed: HashMap<String, String>,
    /// Confirmed to Telegram, which is an acknowledgement too.
    from_phone: Vec<String>,
    active: usize,
    dead_agents: usize,
    outage_rounds_left: u32,
}

/// A switch that may be under way when the fault comes.
enum Switch {
    ByScript(usize, Child),
    ByTerminal(usize),
}

#[test]
fn nothing_is_lost_repeated_or_crossed() {
    let mut world = World::new(setting("FRIDAY_SEED", 1));
    for round in 0..setting("FRIDAY_FAULTS", 30) {
        world.note(format!("round {round}"));
        world.round();
        if round % 10 == 9 {
            world.land_and_loop(round);
        }
    }
    world.finish();
}

#[test]
fn a_failing_run_keeps_what_explains_it() {
    let mut world = World::new(1);
    let home = world.sandbox.home.clone();
    let failure = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        world.sandbox.send(FLOATY, "echo traced");
        world.round();
        panic!("on purpose");
    }));
    assert_eq!(failure.unwrap_err().downcast_ref(), Some(&"on purpose"));
    for (file, expected) in [
        (journal::FILE, "the screen before the fault"),
        (".local/state/friday/friday.log", "received a prompt"),
        (".local/state/friday/friday.db", "SQLite"),
        ("agent/log", "echo traced"),
    ] {
        let content = std::fs::read(home.join(file)).unwrap();
        assert!(String::from_utf8_lossy(&content).contains(expected), "{file}");
    }
    std::fs::remove_dir_all(home).unwrap();
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Notes how a `friday send` has ended, and returns true if it says that a server has taken its prompt.
fn was_taken(sandbox: &Sandbox, script: Child) -> bool {
    let pid = script.id();
    let run = Run::of(script);
    journal::note(sandbox, format!("script {pid} ended: {run:?}"));
    let signs = [
        "which is paused",
        "Cancelled",
        "interrupted",
        "agent exited",
        "taken out",
        "usage limit",
    ];
    run.code == 0 || signs.iter().any(|sign| run.err.contains(sign))
}

impl World {
    fn note(&self, text: String) {
        journal::note(&self.sandbox, text);
    }

    fn new(seed: u64) -> Self {
        let bot = Bot::start();
        bot.state().has_topics = true;
        let mut sandbox = bot.sandbox();
        sandbox.keep_on_failure();
        journal::note(&sandbox, format!("seed {seed}"));
        sandbox.configure(&format!(
            "sleep_after = 1\nat_limit = 'wait'\n{}allowed_users = [{USER}]",
            bot.settings()
        ));
        landing::prepare(&sandbox);
        until::prepare(&sandbox);
        for project in PROJECTS.iter().rev() {
            sandbox.commit_all(project);
            sandbox.send(FLAGS, &format!("/project ~/{project}"));
            sandbox.send(project, "/new");
        }
        let terminal = sandbox.terminal("", &[]);
        terminal.wait("Alive!");
        Self {
            terminal,
            sandbox,
            bot,
            rng: Rng::with_seed(seed),
            prompts_made: 0,
            scripts: Vec::new(),
            acknowledged: HashSet::new(),
            addressed: HashMap::new(),
            from_phone: Vec::new(),
            active: 0,
            dead_agents: 0,
            outage_rounds_left: 0,
        }
    }

    fn prompt(&mut self, project: impl std::fmt::Display) -> (String, String) {
        self.prompts_made += 1;
        let mark = format!("{project}.{}", self.prompts_made);
        (format!("{}echo ~{mark}~", self.rng.choice(TURNS).unwrap()), mark)
    }

    fn shown_project(&self) -> usize {
        let status_line = || self.terminal.screen().lines().last().unwrap_or_default().to_owned();
        wait_for(|| {
            PROJECTS
                .iter()
                .position(|project| status_line().contains(&project[6..]))
                .ok_or(self.terminal.screen())
        })
    }

    fn round(&mut self) {
        let (server, shown) = (self.sandbox.server_pid(), self.shown_project());
        if self.rng.u8(..10) == 0 {
            let until = unix_time() + 2;
            self.note(format!("a usage limit until {until}"));
            self.sandbox.limit_usage(until, Some(until));
        }
        let (project, mut switch, mut typed) = (self.rng.usize(..3), None, None);
        match self.rng.u8(..6) {
            0 => {
                switch = Some(Switch::ByScript(
                    project,
                    self.sandbox
                        .spawn("", &["send", &format!("/project ~/{}", PROJECTS[project])]),
                ))
            }
            1 if project != shown => {
                // The prompt is typed ahead, and must not run in the project that is being left.
                let (prompt, _) = self.prompt(project);
                self.note(format!("typing a switch, then {prompt}"));
                self.terminal
                    .keys(ctrl('u').repeat(9))
                    .enter(&format!("/project ~/{}", PROJECTS[project]))
                    .keys(ctrl('u'))
                    .enter(&prompt);
                switch = Some(Switch::ByTerminal(project));
            }
            2 if self.terminal.shows("2. Allow once") => {
                self.terminal
                    .keys(ctrl('u').repeat(9))
                    .wait_that("an answerable approval", |it| {
                        it.shows("Enter answers") || it.shows("type a number") || !it.shows("2. Allow once")
                    })
                    .keys(DOWN)
                    .keys(ENTER);
            }
            // Another key comes first, because Esc twice in a row would open /rewind.
            3 => _ = self.terminal.keys(ctrl('e')).keys(ESC),
            _ => {
                let (prompt, mark) = self.prompt(shown);
                self.note(format!("typing {prompt}"));
                self.terminal.keys(ctrl('u').repeat(9)).enter(&prompt);
                typed = Some(mark);
            }
        }
        for _ in 0..self.rng.usize(1..4) {
            self.act_from_outside();
        }

        std::thread::sleep(Duration::from_micros(self.rng.u64(..250).pow(2)));
        self.note(format!("the screen before the fault:\n{}", self.terminal.screen()));
        let terminal_survives = self.break_something(server);
        self.terminal.wait_that("the terminal to reconnect", |it| {
            !it.shows("reconnecting") && it.shows("script-agent")
        });
        self.note(format!("the screen after the fault:\n{}", self.terminal.screen()));
        // A terminal that lives sends a prompt or a switch again until a server has taken it.
        if terminal_survives && let Some(mark) = typed {
            let is_stored = || recorded(&self.sandbox).contains_key(&mark);
            self.terminal.wait_that(&format!("{mark} to be stored"), |it| {
                is_stored() || REFUSALS.iter().any(|refusal| it.shows(refusal))
            });
            self.acknowledged.extend(is_stored().then_some(mark.clone()));
        }
        if terminal_survives && let Some(Switch::ByTerminal(project)) = &switch {
            self.terminal.wait_in(PROJECTS[*project]);
        }
        self.check_active(switch);
        self.check_records();
    }

    fn act_from_outside(&mut self) {
        let project = self.rng.usize(..3);
        let open = self.sandbox.conversations(PROJECTS[project]);
        let conversation = self.rng.choice(&open).unwrap()["id"].as_str().unwrap();
        let (prompt, mark) = self.prompt(project);
        let (args, mark) = match self.rng.u8(..15) {
            0 | 1 => return self.write_on_the_phone(conversation),
            10 | 11 => (vec!["--conversation", conversation, "--yes", "/undo"], None),
            12 => (vec!["--conversation", conversation, "/redo"], None),
            2 => {
                let offered = self
                    .bot
                    .state()
                    .messages
                    .iter()
                    .rfind(|message| !message.buttons.is_empty())
                    .cloned();
                if let Some(message) = offered {
                    self.bot.press_as(USER, &message, &message.buttons[0].1);
                }
                return;
            }
            3 => (vec!["--conversation", conversation, "/cancel"], None),
            4 | 5 => {
                let command = self
                    .rng
                    .choice(["/queue run", "/queue run", "/queue drop", "/clear"])
                    .unwrap();
                (vec!["--conversation", conversation, command], None)
            }
            6 if open.len() < MOST_TABS => (vec!["/new", &prompt], Some(mark)),
            7 if open.len() < MOST_TABS => (vec!["--new", &prompt], Some(mark)),
            8 | 9 => {
                self.addressed.insert(mark.clone(), conversation.to_owned());
                (vec!["--conversation", conversation, &prompt], Some(mark))
            }
            _ => (vec![prompt.as_str()], Some(mark)),
        };
        let script = self.sandbox.spawn(PROJECTS[project], &[&["send"], &args[..]].concat());
        self.note(format!("script {} in {}: {args:?}", script.id(), PROJECTS[project]));
        self.scripts.push((script, mark));
    }

    /// In the conversation's topic, if it has one yet.
    fn write_on_the_phone(&mut self, conversation: &str) {
        let (prompt, mark) = self.prompt('t');
        let mut message = json!({"text": prompt});
        let topics = texts(
            &self.sandbox,
            "SELECT CAST(conversation AS TEXT), CAST(thread AS TEXT) FROM telegram_topics",
        );
        if let Some((_, thread)) = topics.iter().rfind(|(owner, _)| owner == conversation) {
            message["message_thread_id"] = thread.parse::<i64>().unwrap().into();
            self.addressed.insert(mark.clone(), conversation.to_owned());
        }
        if self.outage_rounds_left > 0 {
            message["date"] = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - 660).into();
        }
        self.note(format!("from the phone: {message}"));
        self.bot.message_from(USER, message);
        self.from_phone.push(mark);
    }

    fn break_telegram(&mut self) {
        let mut bot = self.bot.state();
        match self.rng.u8(..8) {
            0 => bot.has_topics = !bot.has_topics,
            1 => _ = bot.topics.pop_last(),
            2 => {
                self.outage_rounds_left = OUTAGE_ROUNDS;
                bot.outage = Some(("", Fault::Drop));
            }
            _ => {
                let fault = self
                    .rng
                    .choice([Fault::BadGateway, Fault::Drop, Fault::DropAfter, Fault::TooFast]);
                bot.outage = fault.map(|fault| ("", fault));
            }
        }
    }

    /// Only while the phone has nothing on its way, which could go to the worktree.
    fn land_and_loop(&mut self, round: u64) {
        if self.has_updates() {
            return;
        }
        self.sandbox.limit_usage(0, None);
        landing::land_through_a_kill(&self.sandbox, &mut self.rng, round);
        until::loop_through_kills(&self.sandbox, &mut self.rng, round);
        self.sandbox.send("", &format!("/project ~/{}", PROJECTS[self.active]));
        self.terminal.wait_gone("reconnecting");
    }

    fn has_updates(&self) -> bool {
        let is_unconfirmed = !self.bot.state().updates.is_empty();
        is_unconfirmed
            || !texts(
                &self.sandbox,
                "SELECT key, key FROM telegram_inbox WHERE incoming NOT NULL",
            )
            .is_empty()
    }

    /// Returns whether the terminal is still the same one.
    fn break_something(&mut self, server: u32) -> bool {
        self.outage_rounds_left = self.outage_rounds_left.saturating_sub(1);
        if self.outage_rounds_left == 0 {
            self.bot.state().outage = None;
        }
        let agents = self.sandbox.agent_pids().split_off(self.dead_agents);
        match self.rng.u8(..8) {
            0..4 => {
                self.note(format!("killing the server {server}"));
                signal(server, Signal::KILL);
                wait_until("every agent to follow its server", || {
                    !is_alive(server) && !agents.iter().any(|agent| is_alive(*agent))
                });
                self.dead_agents += agents.len();
            }
            4 => {
                self.note("killing the terminal".to_owned());
                self.terminal = self.sandbox.terminal("", &[]);
                return false;
            }
            5 | 6 => {
                if let Some(agent) = self.rng.choice(agents).filter(|agent| is_alive(*agent)) {
                    self.note(format!("killing the agent {agent}"));
                    signal(agent, Signal::KILL);
                }
            }
            _ => {
                self.note("breaking Telegram".to_owned());
                self.break_telegram();
            }
        }
        true
    }

    fn check_active(&mut self, switch: Option<Switch>) {
        let possible = match switch {
            None => vec![self.active],
            Some(Switch::ByScript(project, mut script)) => {
                let mut reply = [0; 11];
                let is_acknowledged = std::io::Read::read_exact(script.stdout.as_mut().unwrap(), &mut reply).is_ok();
                self.scripts.push((script, None));
                if is_acknowledged {
                    vec![project]
                } else {
                    vec![self.active, project]
                }
            }
            Some(Switch::ByTerminal(project)) => {
                // Once this is answered, so is everything typed before it.
                let (_, word) = self.prompt('x');
                self.terminal
                    .keys(ctrl('u').repeat(9))
                    .enter(&format!("/project {word}"));
                self.terminal.wait(&format!("matching \"{word}\""));
                if self.shown_project() == project {
                    vec![project]
                } else {
                    vec![self.active, project]
                }
            }
        };
        let active = self.sandbox.status()["active"].clone();
        self.active = *possible
            .iter()
            .find(|project| active == self.sandbox.shown(PROJECTS[**project]))
            .unwrap_or_else(|| panic!("{active} is active, not one of {possible:?}"));
    }

    fn check_records(&mut self) {
        for (script, mark) in self
            .scripts
            .extract_if(.., |(script, _)| script.try_wait().unwrap().is_some())
        {
            if was_taken(&self.sandbox, script) {
                self.acknowledged.extend(mark);
            }
        }
        records::check(&self.sandbox, &self.acknowledged, &self.addressed);
    }

    fn finish(mut self) {
        self.bot.state().outage = None;
        wait_until("every update to be handled", || !self.has_updates());
        let (recorded, messages) = (
            recorded(&self.sandbox),
            texts(
                &self.sandbox,
                "SELECT key, content FROM telegram_messages WHERE key LIKE 'confirm/%'",
            ),
        );
        for mark in &self.from_phone {
            assert!(
                recorded.contains_key(mark)
                    || messages
                        .iter()
                        .any(|(_, content)| marks(content).any(|asked| asked == mark)),
                "{mark} was lost"
            );
        }
        self.sandbox.stop();
        wait_until("every script to end", || {
            self.scripts
                .iter_mut()
                .all(|(script, _)| script.try_wait().unwrap().is_some())
        });
        self.check_records();
        drop(self.terminal);
        // Work that waits at a limit would go on in the next server, and no file can be restored during a turn.
        self.sandbox.stop();
        let sql = "UPDATE conversations SET record = json_remove(record, '$.pause')";
        self.sandbox.database().execute(sql, []).unwrap();
        files::check_that_redo_brings_all_back(&self.sandbox);
        println!(
            "{} prompts stored, {} of them run",
            recorded.len(),
            self.sandbox.agent_log("session/prompt").len()
        );
    }
}
