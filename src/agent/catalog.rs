//! The built-in agents. All that differs between them is data here.

use std::fmt;

/// How one agent is run, and where it departs from the protocol.
pub struct Profile {
    pub name: &'static str,
    pub program: &'static str,
    pub arguments: &'static [&'static str],
    pub source: Source,
    /// How the name of the package with its native program starts. npm skips one that it cannot fetch, in silence.
    pub native_package: Option<&'static str>,
    /// What it calls itself in its answer to `initialize`.
    pub reported_name: &'static str,
    /// In a project or above it, these make it run code. A folder's name ends in a slash.
    pub config_files: &'static [&'static str],
    /// It reads the first of these that a project has, without being told to.
    pub reads_rules: &'static [&'static str],
    /// It resumes a session in the folder's new place after a rename. Others would go on in the old one.
    pub follows_renames: bool,
    pub modes: Modes,
    /// Where the user's own settings name the mode to start in.
    pub mode_preference: Option<ModePreference>,
    /// Set if the agent edits a git repository without asking, even in its asking mode. Friday then writes the
    /// agent's files for it, and asks first, except in the modes listed here.
    pub edits_through_friday: Option<&'static [&'static str]>,
    /// The oldest Node.js that its npm package supports.
    pub oldest_node: Option<NodeVersion>,
    /// How its warning starts that a resumed session has another model than before.
    pub model_warning: Option<&'static str>,
    /// Set unless the user has set them.
    pub env: &'static [(&'static str, &'static str)],
    pub plugin: Option<Plugin>,
    /// It can be started ahead of time, outside the project, and keeps no session that never had a prompt.
    pub can_be_spare: bool,
    /// Each command that it runs gets a terminal session of its own, so what stays in the agent's is a helper.
    pub detaches_commands: bool,
    /// It restores a session with only a key once it has been told to use that key.
    pub key_login: Option<KeyLogin>,
    /// A session that opens is no sign of a login.
    pub opens_sessions_logged_out: bool,
    pub deletes_sessions: bool,
    /// It takes any prompt that starts with a slash for a command, and may drop it.
    pub reads_slash: bool,
    /// It attaches, unasked, the files that the last text of a prompt names with `@`.
    pub reads_mentions: bool,
    /// It cancels the turn when an approval is refused, and drops a steer that it has not read by then.
    pub refusal_ends_turn: bool,
    /// If a prompt is cancelled before a tool has returned, the agent forgets that prompt.
    pub forgets_cancelled_prompt: bool,
    /// A JSON pointer into the `_meta` of a subagent's call, to the id of the call that started the subagent.
    pub parent_marker: Option<&'static str>,
    /// It reports a change of mode as answer text that starts with this.
    pub mode_prefix: Option<&'static str>,
    /// It streams a turn's error as answer text that starts with one of these, before it fails the turn.
    pub error_prefixes: &'static [&'static str],
    /// A JSON pointer into an update, and the value that is its only sign of a failed turn.
    pub failure_marker: Option<(&'static str, &'static str)>,
}

pub enum Source {
    /// Friday installs this package when the program is not on `PATH`.
    Npm(&'static str),
    Website(&'static str),
}

/// A file that the agent loads, named in the `plugin` list of the JSON settings in a variable.
pub struct Plugin {
    pub file_name: &'static str,
    pub source: &'static str,
    pub variable: &'static str,
    /// Added to `permission` in those settings.
    pub permissions: &'static [(&'static str, &'static str)],
}

pub struct KeyLogin {
    pub variable: &'static str,
    pub method: &'static str,
}

/// What Friday knows about an agent's modes. One id can mean different things: `auto` is guarded on Claude, and
/// allows everything on goose.
pub enum Modes {
    /// The agent asks first in every mode.
    AllAsk,
    /// Any mode that is not listed may allow everything.
    Listed {
        /// The modes in which the agent asks before it edits. Friday starts in the first one that the agent offers.
        asking: &'static [&'static str],
        /// The other modes in which the agent cannot do just anything without asking.
        guarded: &'static [&'static str],
    },
}

impl Modes {
    pub fn asking(&self) -> &'static [&'static str] {
        match self {
            Self::AllAsk => &[],
            Self::Listed { asking, .. } => asking,
        }
    }

    pub fn is_guarded(&self, mode: &str) -> bool {
        match self {
            Self::AllAsk => true,
            Self::Listed { asking, guarded } => asking.contains(&mode) || guarded.contains(&mode),
        }
    }
}

/// A value in a JSON file in the agent's own folder.
pub struct ModePreference {
    /// The variable that names the folder.
    pub variable: &'static str,
    /// The folder under the home folder that is used if the variable is not set.
    pub default_folder: &'static str,
    pub file_name: &'static str,
    pub pointer: &'static str,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct NodeVersion {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for NodeVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.minor {
            0 => write!(formatter, "{}", self.major),
            minor => write!(formatter, "{}.{minor}", self.major),
        }
    }
}

/// What is assumed of an agent that is not built in.
pub const GENERIC: Profile = Profile {
    name: "",
    program: "",
    arguments: &[],
    source: Source::Website(""),
    reported_name: "",
    config_files: &[],
    reads_rules: &[],
    follows_renames: false,
    modes: Modes::Listed {
        asking: &["default", "approve", "read-only", "ask"],
        guarded: &["plan", "acceptEdits"],
    },
    mode_preference: None,
    edits_through_friday: None,
    oldest_node: None,
    model_warning: None,
    env: &[],
    plugin: None,
    can_be_spare: false,
    detaches_commands: false,
    native_package: None,
    key_login: None,
    opens_sessions_logged_out: false,
    deletes_sessions: false,
    reads_slash: false,
    reads_mentions: false,
    refusal_ends_turn: false,
    forgets_cancelled_prompt: false,
    parent_marker: None,
    mode_prefix: None,
    error_prefixes: &[],
    failure_marker: None,
};

pub const BUILT_IN: &[Profile] = &[
    Profile {
        name: "claude",
        program: "claude-agent-acp",
        source: Source::Npm("@agentclientprotocol/claude-agent-acp@0.117.1"),
        reported_name: "@agentclientprotocol/claude-agent-acp",
        config_files: &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/skills/",
            ".claude/commands/",
            ".claude/agents/",
            ".mcp.json",
        ],
        reads_rules: &["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"],
        follows_renames: true,
        native_package: Some("@anthropic-ai/claude-agent-sdk-"),
        can_be_spare: true,
        detaches_commands: true,
        modes: Modes::Listed {
            asking: &["default"],
            guarded: &["acceptEdits", "plan", "auto"],
        },
        mode_preference: Some(ModePreference {
            variable: "CLAUDE_CONFIG_DIR",
            default_folder: ".claude",
            file_name: "settings.json",
            pointer: "/permissions/defaultMode",
        }),
        oldest_node: Some(NodeVersion { major: 22, minor: 0 }),
        opens_sessions_logged_out: true,
        deletes_sessions: true,
        reads_slash: true,
        reads_mentions: true,
        parent_marker: Some("/claudeCode/parentToolUseId"),
        error_prefixes: &["API Error", "Failed to authenticate"],
        ..GENERIC
    },
    Profile {
        name: "codex",
        program: "codex-acp",
        source: Source::Npm("@agentclientprotocol/codex-acp@2.14.1"),
        reported_name: "@agentclientprotocol/codex-acp",
        config_files: &[".codex/"],
        reads_rules: &["AGENTS.md"],
        native_package: Some("@openai/codex-"),
        can_be_spare: true,
        detaches_commands: true,
        modes: Modes::Listed {
            asking: &["read-only"],
            guarded: &["workspace-write", "agent"],
        },
        oldest_node: Some(NodeVersion { major: 22, minor: 0 }),
        model_warning: Some("This session was recorded with model "),
        deletes_sessions: true,
        reads_slash: true,
        refusal_ends_turn: true,
        failure_marker: Some(("/_meta/codex/threadStatus/type", "systemError")),
        ..GENERIC
    },
    Profile {
        name: "gemini",
        program: "gemini",
        arguments: &["--acp"],
        source: Source::Npm("@google/gemini-cli@0.72.0"),
        reported_name: "gemini-cli",
        config_files: &[".gemini/", ".env"],
        reads_rules: &["GEMINI.md"],
        modes: Modes::Listed {
            asking: &["default"],
            guarded: &["autoEdit", "plan"],
        },
        oldest_node: Some(NodeVersion { major: 20, minor: 0 }),
        // Friday has asked by then. Without this Gemini reads no rules, and refuses most of its modes.
        env: &[("GEMINI_CLI_TRUST_WORKSPACE", "true")],
        detaches_commands: true,
        key_login: Some(KeyLogin {
            variable: "GEMINI_API_KEY",
            method: "gemini-api-key",
        }),
        reads_slash: true,
        forgets_cancelled_prompt: true,
        mode_prefix: Some("[MODE_UPDATE] "),
        ..GENERIC
    },
    Profile {
        name: "copilot",
        program: "copilot",
        arguments: &["--acp"],
        source: Source::Npm("@github/copilot@1.0.102"),
        native_package: Some("@github/copilot-"),
        reported_name: "Copilot",
        modes: Modes::Listed {
            asking: &["https://agentclientprotocol.com/protocol/session-modes#agent"],
            guarded: &["https://agentclientprotocol.com/protocol/session-modes#plan"],
        },
        config_files: &[
            ".github/hooks/",
            ".github/mcp.json",
            ".github/extensions/",
            ".github/copilot/settings.json",
        ],
        ..GENERIC
    },
    Profile {
        name: "opencode",
        program: "opencode",
        arguments: &["acp"],
        source: Source::Website("https://opencode.ai"),
        reported_name: "OpenCode",
        config_files: &["opencode.json", "opencode.jsonc", ".opencode/"],
        reads_rules: &["AGENTS.md", "CLAUDE.md"],
        detaches_commands: true,
        modes: Modes::AllAsk,
        plugin: Some(Plugin {
            file_name: "opencode-ask-first.ts",
            source: include_str!("opencode-ask-first.ts"),
            variable: "OPENCODE_CONFIG_CONTENT",
            permissions: &[("edi?", "ask"), ("bas?", "ask")],
        }),
        opens_sessions_logged_out: true,
        reads_slash: true,
        ..GENERIC
    },
    Profile {
        name: "goose",
        program: "goose",
        arguments: &["acp"],
        source: Source::Npm("@aaif/goose-acp@1.50.0"),
        native_package: Some("@aaif/goose-binary-"),
        reported_name: "goose",
        config_files: &[".agents/plugins/"],
        modes: Modes::Listed {
            asking: &["approve"],
            guarded: &["smart_approve", "chat"],
        },
        ..GENERIC
    },
    Profile {
        name: "cursor",
        program: "cursor-agent",
        arguments: &["acp"],
        source: Source::Website("https://cursor.com/cli"),
        config_files: &[".cursor/"],
        // Its mode `ask` only answers questions, so that is no mode to start in.
        modes: Modes::Listed {
            asking: &[],
            guarded: &["agent", "plan", "ask"],
        },
        ..GENERIC
    },
    Profile {
        name: "kimi",
        program: "kimi",
        arguments: &["acp"],
        source: Source::Npm("@moonshot-ai/kimi-code@2.11.1"),
        reported_name: "Kimi Code CLI",
        config_files: &[".kimi-code/mcp.json", ".kimi-code/local.toml", ".mcp.json"],
        reads_rules: &["AGENTS.md"],
        modes: Modes::Listed {
            asking: &["default"],
            guarded: &["plan"],
        },
        edits_through_friday: Some(&["auto", "yolo"]),
        oldest_node: Some(NodeVersion { major: 24, minor: 15 }),
        ..GENERIC
    },
];
