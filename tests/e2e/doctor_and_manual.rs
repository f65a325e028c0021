//! `friday doctor`, completions and the man page.

use crate::support::bot::Bot;
use crate::support::*;

fn findings(run: &Run) -> Vec<String> {
    run.out
        .lines()
        .filter(|line| !line.starts_with(' '))
        .map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn doctor_passes_a_sound_set_up_and_sends_no_prompt() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let run = sandbox.run(START, &["doctor"]);
    assert_eq!(
        findings(&run),
        [
            "ok settings",
            "ok database",
            "ok daemon",
            "ok git",
            "ok agent",
            "? login",
            "ok telegram"
        ]
    );
    assert_eq!(run.code, 0);
    assert!(sandbox.agent_log("session/prompt").is_empty() && bot.calls("getUpdates").is_empty());
    assert!(!is_alive(sandbox.agent_pids()[0]));
}

#[test]
fn doctor_says_how_to_mend_each_thing() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.agent_flags("--logged-out");
    sandbox.configure(&bot.settings());
    let run = sandbox.run(START, &["doctor"]);
    assert!(
        run.code == 1 && run.out.contains("/login there") && run.out.contains("Run `friday telegram pair`"),
        "{run:?}"
    );

    sandbox.env.remove("FRIDAY_TELEGRAM_TOKEN");
    sandbox.set("FRIDAY_AGENT", "no-such-agent");
    sandbox.configure("prime = 3");
    let run = sandbox.run(START, &["doctor"]);
    assert_eq!(
        findings(&run),
        [
            "FAIL settings",
            "ok database",
            "ok daemon",
            "ok git",
            "FAIL agent",
            "ok telegram"
        ]
    );
}

#[test]
fn completions_complete_in_bash() {
    let sandbox = Sandbox::new();
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(friday doc) COMP_CWORD=1; _friday friday doc friday; echo "${COMPREPLY[*]}""#;
    assert_eq!(
        Run::of(
            sandbox
                .program_in("bash", "")
                .args(["-c", script])
                .arg(&sandbox.program)
                .spawn()
                .unwrap()
        )
        .out,
        "doctor\n"
    );
}

#[test]
fn the_man_page_and_help_have_examples() {
    let sandbox = Sandbox::new();
    let page = sandbox.run("", &["man"]).out;
    assert!(
        [
            ".TH friday 1",
            "FRIDAY SEND",
            "\\-\\-trust",
            "/worktree",
            "friday floaty"
        ]
        .iter()
        .all(|part| page.contains(part)),
        "{page}"
    );
    assert!(sandbox.run("", &["--help"]).out.contains("Examples:"));
}

#[test]
fn doctor_names_a_root_that_does_not_exist() {
    let sandbox = Sandbox::new();
    sandbox.configure("roots = ['~/repos', '~/Cdoe']");
    let run = sandbox.run(START, &["doctor"]);
    assert!(
        run.code == 1 && run.out.contains("/Cdoe\" is not a folder") && !run.out.contains("repos\""),
        "{run:?}"
    );
}
