//! The built-in agents, set up to talk to the stand-in for their models.

use serde_json::json;

use super::model::Model;
use super::{FLOATY, Sandbox};

pub struct RealAgent {
    pub name: &'static str,
    pub program: &'static str,
    /// Points it at the stand-in at this address. It changes nothing about permissions.
    configure: fn(&mut Sandbox, &str),
    /// The variables that make up a login.
    pub login: &'static [(&'static str, &'static str)],
    pub other_mode: &'static str,
    pub other_model: &'static str,
}

pub const CLAUDE: RealAgent = RealAgent {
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

pub const CODEX: RealAgent = RealAgent {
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

pub const GEMINI: RealAgent = RealAgent {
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

pub const OPENCODE: RealAgent = RealAgent {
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

pub const COPILOT: RealAgent = RealAgent {
    name: "copilot",
    program: "copilot",
    configure: |sandbox, url| {
        sandbox.set("COPILOT_OFFLINE", "true");
        sandbox.set("COPILOT_AUTO_UPDATE", "false");
        sandbox.set("COPILOT_MODEL", "claude-sonnet-4.5");
        sandbox.set("COPILOT_PROVIDER_TYPE", "anthropic");
        sandbox.set("COPILOT_PROVIDER_BASE_URL", url);
    },
    login: &[("COPILOT_PROVIDER_API_KEY", "not-a-key")],
    other_mode: "Plan",
    // With a provider of the user's own, it offers no choice of model.
    other_model: "",
};

pub const GOOSE: RealAgent = RealAgent {
    name: "goose",
    program: "goose",
    configure: |sandbox, url| {
        sandbox.set("ANTHROPIC_HOST", url);
        sandbox.set("GOOSE_PROVIDER", "anthropic");
        sandbox.set("GOOSE_MODEL", "claude-sonnet-4-5");
        sandbox.set("GOOSE_DISABLE_KEYRING", "1");
        sandbox.set("GOOSE_TELEMETRY_ENABLED", "false");
    },
    login: &[("ANTHROPIC_API_KEY", "not-a-key")],
    other_mode: "chat",
    other_model: "claude-opus-5",
};

pub const KIMI: RealAgent = RealAgent {
    name: "kimi",
    program: "kimi",
    configure: |sandbox, url| {
        let mut settings = format!(
            "default_model = 'first'\ntelemetry = false\n\
             [providers.local]\ntype = 'anthropic'\nbase_url = '{url}'\napi_key = 'not-a-key'\n"
        );
        for (name, model) in [("first", "claude-sonnet-4-5"), ("second", "claude-haiku-4-5")] {
            settings += &format!("[models.{name}]\nprovider = 'local'\nmodel = '{model}'\nmax_context_size = 100000\n");
        }
        sandbox.write(".kimi-code/config.toml", settings);
    },
    // Its key is in its settings.
    login: &[],
    other_mode: "plan",
    other_model: "second",
};

impl RealAgent {
    pub fn logged_out(&self) -> (Sandbox, Model) {
        assert!(self.is_installed(), "{} is not on PATH", self.program);
        self.sandbox()
    }

    pub fn logged_in(&self) -> (Sandbox, Model) {
        let (mut sandbox, model) = self.logged_out();
        self.log_in(&mut sandbox);
        (sandbox, model)
    }

    /// Like [`Self::logged_in`], but Claude has a subscription. Without one, Claude reports no usage limits.
    pub fn subscribed(&self) -> (Sandbox, Model) {
        let (mut sandbox, model) = self.logged_in();
        sandbox.env.remove("ANTHROPIC_API_KEY");
        sandbox.set("CLAUDE_CODE_OAUTH_TOKEN", "not-a-token");
        (sandbox, model)
    }

    pub fn is_installed(&self) -> bool {
        which::which(self.program).is_ok()
    }

    /// It serves the agent's own terminal program too.
    pub fn sandbox(&self) -> (Sandbox, Model) {
        let mut sandbox = Sandbox::new();
        let model = Model::start(sandbox.path(FLOATY));
        sandbox.set("FRIDAY_AGENT", self.name);
        sandbox.set("TMPDIR", sandbox.shown("agent"));
        (self.configure)(&mut sandbox, &model.url());
        (sandbox, model)
    }

    pub fn log_in(&self, sandbox: &mut Sandbox) {
        for (name, value) in self.login {
            sandbox.set(name, *value);
        }
    }
}
