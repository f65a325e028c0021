//! Switching, waking and memory with real agents, whose model is the stand-in.

use std::time::Duration;

use crate::peers::Peer;
use crate::probe::{Probe, millis};
use crate::support::model::Model;
use crate::support::real_agent::{CLAUDE, CODEX, GEMINI, OPENCODE, RealAgent};
use crate::support::{ENTER, START, Sandbox, ctrl, unix_time, wait_until};
use crate::table::{beside, compare, missing, report};
use crate::usage::proportional_memory;
use crate::{FRIDAY, SLOW_RUNS, medians};

const PROMPT: &str = "please say hello";
const ANSWER: &str = "I was told";
/// How long the user takes in the picker, or to type a prompt.
const THINKING: Duration = Duration::from_secs(2);
/// For stopped agents to exit.
const SETTLE: Duration = Duration::from_secs(2);
const PROJECTS: usize = 12;

/// With the target for Claude, in times Claude Code's launch. [`Bench::times`] gives the figures in this order.
const ROWS: [(&str, Option<f64>); 9] = [
    ("Enter to the model's first request, a project used before", Some(0.4)),
    ("Enter to the model's first request, a folder never chosen", Some(1.25)),
    (
        "Enter to the model's request in a sleeping conversation, after 2 s of typing",
        Some(0.4),
    ),
    ("first request, a project used before, no wait in the picker", None),
    ("first request, a folder never chosen, no wait in the picker", None),
    ("the user's own prompt, a project used before", None),
    ("the user's own prompt, a folder never chosen", None),
    (
        "the user's own prompt, a project used before, no wait in the picker",
        None,
    ),
    (
        "the user's own prompt, a folder never chosen, no wait in the picker",
        None,
    ),
];

pub fn measure_claude() {
    if !CLAUDE.is_installed() {
        return missing("switching and memory with Claude", CLAUDE.program);
    }
    let peer = Peer::claude_code();
    // This also takes the first launch, which is slower, out of the times.
    let peer_memory = peer.as_ref().map(memory_after_a_turn);
    let bench = Bench::new(&CLAUDE);
    let mut launches = Vec::new();
    let times = medians(SLOW_RUNS, |run| {
        launches.extend(peer.as_ref().map(launch_to_request));
        bench.times(run)
    });
    let against = (
        "Claude Code from launch",
        peer.map(|_| crate::support::median(launches)),
    );
    for ((work, target), time) in ROWS.into_iter().zip(times) {
        match target {
            Some(factor) => compare(work, "ms", time, against, factor),
            None => beside(work, "ms", time, against),
        }
    }

    let (just_used, at_rest) = Bench::new(&CLAUDE).memory();
    let against = ("one Claude Code", peer_memory);
    let work = format!("{PROJECTS} projects just used: proportional memory, agents included");
    compare(&work, "MiB", just_used, against, 4.0);
    compare("the same, at rest", "MiB", at_rest, against, 0.15);
    compare(
        "the same, while all wait at a usage limit",
        "MiB",
        memory_at_limit(),
        against,
        0.15,
    );
}

fn memory_at_limit() -> f64 {
    let (sandbox, model) = CLAUDE.subscribed();
    sandbox.configure("at_limit = 'wait'");
    model.limit_until(unix_time() + 3600);
    let bench = Bench { sandbox, model };
    let mut probe = bench.terminal();
    for letter in ('a'..).take(PROJECTS) {
        let name = bench.new_project(&format!("limited-{letter}"));
        probe.time_keys(&format!("{}{name}", ctrl('p')), &format!("▸ {name}"));
        probe.time_keys(
            &format!("{ENTER}please greet {name}{ENTER}"),
            &format!("please greet {name}"),
        );
        probe.time_keys("", "Friday will continue");
    }
    bench.wait_until_asleep(&mut probe);
    probe.idle(SETTLE);
    proportional_memory(&bench.sandbox)
}

/// One run each, since these take seconds to start.
pub fn measure_others() {
    for agent in [CODEX, GEMINI, OPENCODE] {
        if !agent.is_installed() {
            missing(agent.name, agent.program);
            continue;
        }
        for ((work, _), time) in ROWS.into_iter().zip(Bench::new(&agent).times(0)) {
            report(&format!("{}: {work}", agent.name), "ms", time);
        }
    }
}

fn launch_to_request(peer: &Peer) -> f64 {
    let mut probe = peer.launch(PROMPT);
    probe.time(probe.started, ANSWER);
    millis(peer.model.arrival(probe.started, PROMPT) - probe.started)
}

fn memory_after_a_turn(peer: &Peer) -> f64 {
    let mut probe = peer.launch(PROMPT);
    probe.time(probe.started, ANSWER);
    probe.idle(SETTLE);
    proportional_memory(&peer.sandbox)
}

/// In milliseconds from Enter in the picker until the model has it.
struct Switch {
    first_request: f64,
    own_prompt: f64,
}

struct Bench {
    sandbox: Sandbox,
    model: Model,
}

impl Bench {
    fn new(agent: &RealAgent) -> Self {
        let (sandbox, model) = agent.logged_in();
        Self { sandbox, model }
    }

    fn times(&self, run: usize) -> [f64; ROWS.len()] {
        // First, because the turn that it begins with is not timed, and an agent's first start ever is slower.
        let waking = self.wake(&self.new_project(&format!("sleepy{run}")));
        let slow = self.new_project(&format!("pondered{run}"));
        let new = self.switch_afresh(&slow, THINKING);
        let used = self.switch_afresh(&slow, THINKING);
        let quick = self.new_project(&format!("hurried{run}"));
        let new_at_once = self.switch_afresh(&quick, Duration::ZERO);
        let used_at_once = self.switch_afresh(&quick, Duration::ZERO);
        [
            used.first_request,
            new.first_request,
            waking,
            used_at_once.first_request,
            new_at_once.first_request,
            used.own_prompt,
            new.own_prompt,
            used_at_once.own_prompt,
            new_at_once.own_prompt,
        ]
    }

    /// Makes a folder, and has the model's tools work there.
    fn new_project(&self, name: &str) -> String {
        self.sandbox
            .write(&format!("repos/{name}/CLAUDE.md"), format!("Rules of {name}"));
        self.model.move_to(self.sandbox.path(&format!("repos/{name}")));
        name.to_owned()
    }

    fn terminal(&self) -> Probe {
        let mut probe = Probe::start(&self.sandbox, START, &[FRIDAY]);
        probe.time(probe.started, "Alive!");
        probe
    }

    /// On a server of its own, and with the tab closed afterwards, so that no agent is left over for the next one.
    fn switch_afresh(&self, name: &str, wait: Duration) -> Switch {
        let mut probe = self.terminal();
        let switch = self.switch(&mut probe, name, wait);
        self.close(probe, name);
        switch
    }

    /// Chooses the project `wait` after the picker shows it, types a prompt at once, and waits for its turn to end.
    fn switch(&self, probe: &mut Probe, name: &str, wait: Duration) -> Switch {
        probe.time_keys(&format!("{}{name}", ctrl('p')), &format!("▸ {name}"));
        probe.idle(wait);
        let prompt = format!("please greet {name}");
        let chosen = probe.press(&format!("{ENTER}{prompt}{ENTER}"));
        probe.time(chosen, &prompt);
        probe.time(chosen, ANSWER);
        probe.time(chosen, "F1 help");
        Switch {
            first_request: millis(self.model.arrival(chosen, "") - chosen),
            own_prompt: millis(self.model.arrival(chosen, &prompt) - chosen),
        }
    }

    fn close(&self, probe: Probe, name: &str) {
        drop(probe);
        self.sandbox.send(&format!("repos/{name}"), "/close");
        self.sandbox.stop();
    }

    fn wake(&self, name: &str) -> f64 {
        // Longer than the typing, or the agent would fall asleep again before Enter.
        self.sleep_after(THINKING.as_secs() + 1);
        let mut probe = self.terminal();
        self.switch(&mut probe, name, Duration::ZERO);
        self.wait_until_asleep(&mut probe);
        for key in PROMPT.chars() {
            probe.press(&key.to_string());
            probe.idle(THINKING / PROMPT.len() as u32);
        }
        let sent = probe.press(ENTER);
        // With the earlier prompt before it, which shows that the session was resumed.
        probe.time(sent, &format!("{name} / {PROMPT}"));
        let time = millis(self.model.arrival(sent, PROMPT) - sent);
        probe.time(sent, "F1 help");
        self.close(probe, name);
        self.sandbox.configure("");
        time
    }

    /// Just after the last project's turn, and once every agent sleeps.
    fn memory(&self) -> (f64, f64) {
        let mut probe = self.terminal();
        for letter in ('a'..).take(PROJECTS) {
            self.switch(&mut probe, &self.new_project(&format!("busy-{letter}")), Duration::ZERO);
        }
        probe.idle(SETTLE);
        let just_used = proportional_memory(&self.sandbox);
        self.sleep_after(1);
        // An idle server does not watch its settings.
        self.sandbox.send(START, "/status");
        self.wait_until_asleep(&mut probe);
        probe.idle(SETTLE);
        (just_used, proportional_memory(&self.sandbox))
    }

    fn sleep_after(&self, seconds: u64) {
        self.sandbox.configure(&format!("sleep_after = {seconds}\n"));
    }

    fn wait_until_asleep(&self, probe: &mut Probe) {
        wait_until("every agent to sleep", || {
            probe.idle(Duration::from_millis(100));
            let status = self.sandbox.status();
            let conversations = status["conversations"].as_array().unwrap();
            status["running"] == true && conversations.iter().all(|row| row["asleep"] == true)
        });
    }
}
