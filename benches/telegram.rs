//! Measures the delay that Friday's bot adds between Telegram and an agent, using the stand-in Bot API.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use support::bot::{Bot, Fault, USER};
use support::*;

const ROUNDS: usize = 11;
const MINUTE: Duration = Duration::from_secs(60);
const OUTAGE: Duration = Duration::from_secs(180);
/// A turn costs up to three writes: its streamed text, its last message, and the deletion of the streamed text. The
/// rate limit regains those writes in this time, so that a round measures Friday and not the limit.
const ROUND_PAUSE: Duration = Duration::from_secs(9);
const IDLE: Duration = Duration::from_secs(10);

fn main() {
    build_script_agent();
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    sandbox.send(START, "hello");
    bot.wait("finished");
    let epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let origin = Instant::now();
    let seconds = |at: Instant| epoch + (at - origin).as_secs_f64();

    let mut inbound = Vec::new();
    let mut outbound = Vec::new();
    for round in 1..=ROUNDS {
        sleep(ROUND_PAUSE);
        let written = seconds(Instant::now());
        bot.write(&format!("echo round {round}"));
        sleep(Duration::from_millis(500));
        wait_until("the turn's end", || bot.count("finished") > round);
        // The agent answers in the instant that it logs the prompt.
        let prompted = sandbox.agent_log("session/prompt")[round]["at"].as_f64().unwrap();
        let state = bot.state();
        let is_answer = |params: &serde_json::Value| {
            params["text"]
                .as_str()
                .is_some_and(|text| text.contains(&format!("round {round}&gt;")))
        };
        let (.., answered) = state.calls.iter().find(|(_, params, _)| is_answer(params)).unwrap();
        inbound.push(prompted - written);
        outbound.push(seconds(*answered) - prompted);
    }
    println!("update received to prompt sent   {:.1} ms", median(inbound) * 1e3);
    println!("first chunk to first message     {:.1} ms", median(outbound) * 1e3);

    bot.write("flood 1000 && wait gate").wait("waiting at gate");
    sandbox.open_gate("gate");
    wait_until("the turn's end", || bot.count("finished") > ROUNDS + 1);
    println!(
        "closest two writes to one chat   {:.2} s",
        bot.state().closest_writes().unwrap().as_secs_f64()
    );

    sandbox.wait_for_row("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM telegram_messages WHERE due NOT NULL)");
    let calls = bot.state().calls.len();
    sleep(IDLE);
    println!(
        "requests in {} idle seconds      {} beside the open poll",
        IDLE.as_secs(),
        bot.state().calls.len() - calls
    );
    drop(sandbox);
    approval_among_streams();
}

/// Times an approval while ten other conversations stream into their topics, first normally and then after an outage.
fn approval_among_streams() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = bot.sandbox();
    let stream = format!("/new {}", ["flood 100 && tools 5 && sh sleep 2"; 150].join(" && "));
    for _ in 0..10 {
        sandbox.run(START, &["send", "--no-wait", &stream]);
    }
    sleep(IDLE);
    let ask = |command: &str| {
        sandbox.run(START, &["send", "--no-wait", &format!("/new run {command}")]);
        sandbox.wait_for_row(&format!(
            "SELECT 1 FROM telegram_messages WHERE content LIKE '%$ {command}%'"
        ));
    };
    let time_approval = |command: &str, began: Instant| {
        bot.wait(&format!("$ {command}"));
        began.elapsed().as_secs_f64()
    };
    let began = Instant::now();
    ask("first");
    println!(
        "prompt to approval, ten streaming  {:.2} s",
        time_approval("first", began)
    );
    let writes = bot.state().write_times().len();
    sleep(MINUTE);
    let burst = bot.state().write_times().len();
    sleep(MINUTE);
    println!(
        "writes in the next two minutes, deletions included  {} and {}",
        burst - writes,
        bot.state().write_times().len() - burst
    );
    bot.state().outage = Some(("", Fault::BadGateway));
    sleep(OUTAGE / 2);
    ask("second");
    sleep(OUTAGE / 2);
    bot.state().outage = None;
    println!(
        "a {}-second outage's end to approval  {:.2} s",
        OUTAGE.as_secs(),
        time_approval("second", Instant::now())
    );
    let pressed = Instant::now();
    let approval = bot.wait("$ second");
    bot.press_as(USER, &approval, approval.button("Allow once").unwrap());
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%Allow once'");
    println!("its press to the agent  {:.2} s", pressed.elapsed().as_secs_f64());
    sleep(2 * IDLE);
    let files = bot
        .state()
        .messages
        .iter()
        .filter(|message| message.file.is_some())
        .count();
    println!("backlogs sent as files, 20 s later  {files}");
    println!(
        "closest two writes; under 1 s draws a 429  {:.2} s",
        bot.state().closest_writes().unwrap().as_secs_f64()
    );
}
