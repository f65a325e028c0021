//! The slash commands through each front end, at a usual size and at ten times that.

use std::time::{Duration, Instant};

use crate::probe::{Probe, millis};
use crate::support::bot::{Bot, TOKEN};
use crate::support::{ENTER, ESC, START, Sandbox, wait_for, wait_until};
use crate::table::beside;
use crate::{FRIDAY, SLOW_RUNS, medians};

// The usual size.
const OPEN_PROJECTS: usize = 3;
const EARLIER_CONVERSATIONS: usize = 10;
const TOOL_CALLS: usize = 200;
const CHANGED_FILES: usize = 10;

const PAUSE: Duration = Duration::from_millis(30);
/// The bridge writes to a chat once a second.
const CHAT_PAUSE: Duration = Duration::from_millis(1100);
/// Each with a part of its reply.
const FROM_TELEGRAM: [(&str, &str); 3] = [
    ("/status", "Queue: empty"),
    ("/overview", "echo open"),
    ("/resume", "Earlier conversations"),
];

struct Step {
    input: &'static str,
    /// What the terminal shows once it is done.
    shows: &'static str,
    opens_overlay: bool,
}

const fn step(input: &'static str, shows: &'static str, opens_overlay: bool) -> Step {
    Step {
        input,
        shows,
        opens_overlay,
    }
}

/// The life of one conversation, which is filled after the first step.
const STEPS: [Step; 11] = [
    step("/new", "New conversation", false),
    step("echo ping", "<ping>", false),
    step("/status", "Queue: empty", false),
    step("/overview", "<open>", true),
    step("/projects", "active", true),
    step("/diff", "+ after", true),
    step("/export ../out.md", "Wrote", false),
    step("/resume", "Earlier conversations", true),
    step("/clear", "Session reset", false),
    step("/resume 1", "<ping>", false),
    step("/delete", "Deleted the conversation", false),
];

pub fn measure() {
    let (usual, large) = (figures(1), figures(10));
    for ((work, usual), (_, large)) in usual.into_iter().zip(large) {
        beside(
            &format!("{work}, ten times the usual size"),
            "ms",
            large,
            ("usual", Some(usual)),
        );
    }
}

fn figures(scale: usize) -> Vec<(String, f64)> {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    // Until its own rows, the bridge is off: a reply would queue behind its news of all these turns.
    sandbox.env.remove("FRIDAY_TELEGRAM_TOKEN");
    fill(&sandbox, scale);

    let mut figures = Vec::new();
    let in_terminal = medians(SLOW_RUNS, |_| {
        let mut probe = Probe::start(&sandbox, START, &[FRIDAY]);
        probe.time(probe.started, "Alive!");
        one_life(&sandbox, scale, |step| type_in(&mut probe, step))
    });
    let by_send = medians(SLOW_RUNS, |_| {
        one_life(&sandbox, scale, |step| run(&sandbox, &["send", "--yes", step.input]))
    });
    for (front_end, times) in [("the terminal", in_terminal), ("`friday send`", by_send)] {
        for (step, time) in STEPS.iter().zip(times) {
            figures.push((format!("`{}` in {front_end}", step.input), time));
        }
    }
    let status = crate::median_of(|_| run(&sandbox, &["status"]));
    figures.push(("`friday status`".to_owned(), status));

    sandbox.stop();
    sandbox.set("FRIDAY_TELEGRAM_TOKEN", TOKEN);
    sandbox.send(START, "/status");
    bot.write("/help").wait("/overview");
    for (input, reply) in FROM_TELEGRAM {
        figures.push((format!("`{input}` in Telegram"), write_to(&bot, input, reply)));
    }
    figures
}

fn fill(sandbox: &Sandbox, scale: usize) {
    let write_files = |line: &str| {
        for file in 0..CHANGED_FILES * scale {
            let content = format!("{line}\n").repeat(10) + &"unchanged\n".repeat(200);
            sandbox.write(&format!("{START}/src/file{file}.rs"), content);
        }
    };
    write_files("before");
    sandbox.commit_all(START);
    write_files("after");
    for project in 0..OPEN_PROJECTS * scale {
        let dir = format!("many/p{project}");
        sandbox.mkdir(&dir);
        sandbox.send("", &format!("/project ~/{dir}"));
        sandbox.send(&dir, "echo open");
    }
    sandbox.send(START, "/project .");
    for _ in 0..EARLIER_CONVERSATIONS * scale {
        sandbox.send(START, "/clear");
        sandbox.send(START, "echo earlier");
    }
}

fn one_life(sandbox: &Sandbox, scale: usize, mut time: impl FnMut(&Step) -> f64) -> [f64; STEPS.len()] {
    let mut times = [0.0; STEPS.len()];
    for (index, step) in STEPS.iter().enumerate() {
        if index == 1 {
            sandbox.send(START, &format!("tools {}", TOOL_CALLS * scale));
        }
        times[index] = time(step);
    }
    std::fs::remove_file(sandbox.path("repos/out.md")).unwrap();
    times
}

fn type_in(probe: &mut Probe, step: &Step) -> f64 {
    probe.time_keys(step.input, &format!("❯ {}", step.input));
    probe.idle(PAUSE);
    if step.input == "/delete" {
        probe.time_keys(ENTER, "Enter chooses");
        probe.press("1");
    }
    let screen = probe.screen();
    assert!(
        !screen.contains(step.shows),
        "{:?} is there too early on\n{screen}",
        step.shows
    );
    let time = probe.time_keys(ENTER, step.shows);
    if step.opens_overlay {
        probe.press(ESC);
    }
    time
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> f64 {
    let began = Instant::now();
    let run = sandbox.run(START, arguments);
    let time = millis(began.elapsed());
    assert_eq!(run.code, 0, "{arguments:?}: {run:?}");
    time
}

/// Until the message with `reply` is sent. One run, because of the pause.
fn write_to(bot: &Bot, input: &str, reply: &str) -> f64 {
    wait_until("the bot to fall silent", || {
        bot.state()
            .calls
            .last()
            .is_some_and(|(.., at)| at.elapsed() > CHAT_PAUSE)
    });
    let written = Instant::now();
    bot.write(input);
    wait_for(|| {
        for (_, parameters, at) in &bot.state().calls {
            if *at > written && parameters["text"].as_str().is_some_and(|text| text.contains(reply)) {
                return Ok(millis(*at - written));
            }
        }
        Err(format!("{reply:?} in reply to {input}"))
    })
}
