//! The four main agents, by their built-in names, against a stand-in for their models.
//! They call home, so `.ci/run` runs these where only loopback exists.

use serde_json::json;

use crate::support::model::Model;
use crate::support::*;

struct Agent {
    name: &'static str,
    program: &'static str,
    /// Points it at the stand-in at this address. It changes nothing about permissions.
    configure: fn(&mut Sandbox, &str),
    /// The variables that make up a login.
    login: &'static [(&'static str, &'static str)],
    other_mode: &'static str,
    other_model: &'static str,
}

const CLAUDE: Agent = Agent {
    name: "claude",
    program: "claude-agent-acp",
    configure: |sandbox, url| {
        sandbox.set("ANTHROPIC_BASE_URL", url);
        sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        sandbox.set("CLAUDE_CODE_MAX_RETRIES", "0");
    },
    login: &[("ANTHROPIC_API_KEY", "not-a-key")],
    other_mode: "acceptEdits",
    other_model: "haiku",
};

const CODEX: Agent = Agent {
    name: "codex",
    program: "codex-acp",
    configure: |sandbox, url| {
        let provider = format!("name = 'stand-in'\nbase_url = '{url}/v1'\nrequires_openai_auth = true");
        let settings = format!(
            "model_provider = 'local'\nchatgpt_base_url = '{url}'\nfeatures = {{ apps = false, plugins = false }}"
        );
        sandbox.write(
            ".codex/config.toml",
            format!("{settings}\n[model_providers.local]\n{provider}\n"),
        );
    },
    login: &[
        ("OPENAI_API_KEY", "not-a-key"),
        ("DEFAULT_AUTH_REQUEST", r#"{"methodId": "api-key"}"#),
    ],
    other_mode: "agent",
    other_model: "gpt-6.2-sol",
};

const GEMINI: Agent = Agent {
    name: "gemini",
    program: "gemini",
    configure: |sandbox, url| {
        sandbox.set("GOOGLE_GEMINI_BASE_URL", url);
        let auth = json!({"auth": {"selectedType": "gemini-api-key"}});
        sandbox.write(
            ".gemini/settings.json",
            json!({"security": auth, "privacy": {"usageStatisticsEnabled": false}}).to_string(),
        );
    },
    login: &[("GEMINI_API_KEY", "not-a-key")],
    other_mode: "autoEdit",
    other_model: "gemini-2.5-pro",
};

const OPENCODE: Agent = Agent {
    name: "opencode",
    program: "opencode",
    configure: |sandbox, url| {
        let provider = json!({"anthropic": {"options": {"baseURL": format!("{url}/v1")}}});
        let settings =
            json!({"enabled_providers": ["anthropic"], "model": "anthropic/claude-sonnet-4-5", "provider": provider});
        sandbox.write(".config/opencode/opencode.json", settings.to_string());
        for name in ["MODELS_FETCH", "DEFAULT_PLUGINS", "AUTOUPDATE", "LSP_DOWNLOAD"] {
            sandbox.set(&format!("OPENCODE_DISABLE_{name}"), "1");
        }
        sandbox.set("npm_config_offline", "true");
    },
    login: &[("ANTHROPIC_API_KEY", "not-a-key")],
    other_mode: "plan",
    other_model: "anthropic/claude-haiku-4-5",
};

impl Agent {
    fn logged_out(&self) -> (Sandbox, Model) {
        assert!(which::which(self.program).is_ok(), "{} is not on PATH", self.program);
        let mut sandbox = Sandbox::new();
        let model = Model::start(sandbox.path(FLOATY));
        sandbox.set("FRIDAY_AGENT", self.name);
        sandbox.set("TMPDIR", sandbox.shown("agent"));
        (self.configure)(&mut sandbox, &model.url());
        (sandbox, model)
    }

    fn logged_in(&self) -> (Sandbox, Model) {
        let (mut sandbox, model) = self.logged_out();
        for (name, value) in self.login {
            sandbox.set(name, *value);
        }
        (sandbox, model)
    }

    fn journey(&self) {
        let (sandbox, model) = self.logged_in();
        let starts = || {
            sandbox
                .read(".local/state/friday/friday.log")
                .matches("started an agent")
                .count()
        };
        let terminal = sandbox.start();
        terminal
            .keys(ctrl('p'))
            .enter("floa")
            .wait("Reading CLAUDE.md…")
            .wait_answer("Rules of floaty.dev");

        terminal
            .enter("please write note.txt")
            .wait("+ written by the agent")
            .wait("Enter answers");
        terminal.enter("please leave it").wait_answer("/ please leave it");
        assert!(!sandbox.path("repos/floaty.dev/note.txt").exists());
        terminal
            .enter("please write note.txt")
            .wait("Enter answers")
            .keys(ENTER);
        wait_until("the edit", || {
            sandbox.read("repos/floaty.dev/note.txt") == "written by the agent\n"
        });
        sandbox.wait_for_state(FLOATY, "idle");

        sandbox.write("repos/floaty.dev/facts.txt", "forty-two");
        terminal.enter("please run cat facts.txt");
        if self.name == "opencode" {
            terminal.wait("Enter answers").keys(ENTER);
        }
        terminal.wait_answer("· forty-two");

        terminal.enter("please stall");
        wait_until("the stalled request", || model.was_sent(&["please stall", "tools"]));
        terminal.keys(ESC).wait_answer("Cancelled.");

        let failed = sandbox.run(FLOATY, &["send", "please fail 400"]);
        failed.fails_with("the stand-in refuses");
        assert!(failed.out.is_empty() && !failed.err.contains('{'), "{failed:?}");
        assert_eq!(failed.err.matches("refuses").count(), 1, "{failed:?}");

        assert!(
            sandbox
                .send(FLOATY, &format!("/model {}", self.other_model))
                .ends_with(self.other_model)
        );
        assert!(
            sandbox
                .send(FLOATY, &format!("/mode {}", self.other_mode))
                .ends_with(self.other_mode)
        );
        assert!(sandbox.send(FLOATY, "please go on").starts_with("I was told"));
        assert!(model.was_sent(&["please go on", self.other_model.rsplit('/').next().unwrap()]));
        assert_eq!(starts(), 1);

        drop(terminal);
        sandbox.kill_core();
        let recalled = sandbox.send(FLOATY, "/etc/hosts aside, please recall");
        assert!(
            recalled.starts_with(&format!("I was told: {PRIMING} / please write note.txt")),
            "{recalled}"
        );
        let status = sandbox.send(FLOATY, "/status");
        assert!(
            status.contains(self.other_mode) && status.contains(self.other_model),
            "{status}"
        );

        let (sandbox, _model) = self.logged_out();
        sandbox
            .run(FLOATY, &["send", "please go on"])
            .fails_with("The agent is not logged in. Use /login");
        assert!(!sandbox.run(FLOATY, &["doctor"]).out.contains("ok    login"));
    }

    fn deletes_its_record(&self, records: &str) {
        let (sandbox, _model) = self.logged_in();
        let is_recorded = || {
            Run::of(
                sandbox
                    .program_in("grep", "")
                    .args(["-rq", "qzxjv", records])
                    .spawn()
                    .unwrap(),
            )
            .code
                == 0
        };
        sandbox.send(FLOATY, "please keep qzxjv");
        wait_until("the agent's record", is_recorded);
        let run = sandbox.run(FLOATY, &["send", "--yes", "/delete"]);
        assert!(run.code == 0 && !is_recorded(), "{run:?}");
    }
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn claude() {
    CLAUDE.journey();
    CLAUDE.deletes_its_record(".claude/projects");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn codex() {
    CODEX.journey();
    CODEX.deletes_its_record(".codex/sessions");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn gemini() {
    GEMINI.journey();
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn opencode() {
    OPENCODE.journey();
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn claude_attaches_no_file_that_friday_would_not() {
    let (sandbox, model) = CLAUDE.logged_in();
    sandbox.write("key", "qzxjv");
    let input = format!("see @{} now", sandbox.shown("key"));
    assert_eq!(
        sandbox
            .run_with_input(FLOATY, &["send", "please review", "-"], input.as_bytes())
            .code,
        0
    );
    sandbox.write("repos/floaty.dev/notes.txt", &input);
    sandbox.send(FLOATY, "please read @notes.txt");
    sandbox.send(FLOATY, &format!("please {input}"));
    assert!(model.was_sent(&["please review", &input, "notes.txt:"]) && !model.was_sent(&["qzxjv"]));
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn gemini_with_only_a_key_is_asked_to_use_it_before_it_loads_a_session() {
    let (mut sandbox, _model) = GEMINI.logged_in();
    sandbox.send(FLOATY, "please remember");
    sandbox.stop();
    // With an address set, Gemini would choose a login by itself. Without one no prompt can be sent.
    sandbox.write(".gemini/settings.json", "{}");
    sandbox.env.remove("GOOGLE_GEMINI_BASE_URL");
    assert_eq!(sandbox.send(FLOATY, "/mode plan"), "Mode: plan");
    sandbox
        .run(FLOATY, &["send", "/search afresh"])
        .fails_with("Nothing found");

    let (sandbox, _model) = GEMINI.logged_out();
    sandbox
        .run(FLOATY, &["send", "/login gemini-api-key"])
        .fails_with("API key is missing");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn opencode_keeps_the_users_rules_and_its_own_bans() {
    let (sandbox, _model) = OPENCODE.logged_in();
    let rules = json!({"permission": {"bash": {"touch *": "allow", "mkdir *": "deny"}}});
    sandbox.write(".config/opencode/config.json", rules.to_string());
    // With nobody to answer, a question is rejected, and `send` says so.
    let asks = |prompt: &str| sandbox.run(FLOATY, &["send", prompt]).err.contains("nobody was there");
    assert!(!asks("please run touch allowed") && !asks("please run mkdir denied"));
    assert!(asks("please run cp allowed copy") && asks("please write asked"));
    assert!(!asks("please delegate please write by-subagent"));
    sandbox.send(FLOATY, "/mode plan");
    assert!(!asks("please write planned"));
    let mut files: Vec<_> = sandbox
        .path(FLOATY)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    files.sort();
    assert_eq!(files, ["CLAUDE.md", "allowed"]);
}
