//! The table of built-in agents. It describes how each one is started and how it differs from the others.

use std::fmt;

/// A description of how to run one agent, and of where it departs from the protocol.
pub struct Profile {
    pub name: &'static str,
    pub program: &'static str,
    pub arguments: &'static [&'static str],
    pub source: InstallSource,
    /// The start of the name of the npm package that contains the agent's native program. Friday checks that this
    /// package was installed, because npm silently skips it if the download fails.
    pub native_package: Option<&'static str>,
    /// The name that the agent reports in its response to `initialize`.
    pub reported_name: &'static str,
    /// The files that make the agent run code if they are in a project or above it. A folder's name ends in a slash.
    pub config_files: &'static [&'static str],
    /// The instructions files that the agent reads by itself. It uses the first one that the project has.
    pub reads_instructions: &'static [&'static str],
    /// The environment variable that selects the folder with the agent's login.
    pub login_variable: Option<&'static str>,
    /// True if the agent can resume a session after the project's folder was renamed. Other agents would keep using the
    /// old path.
    pub follows_renames: bool,
    pub modes: Modes,
    /// The mode in which the agent edits the project's files without asking, but still asks about other actions.
    pub editing_mode: &'static str,
    /// The place in the agent's own settings where the user can choose the mode to start in.
    pub mode_preference: Option<ModePreference>,
    /// Set if the agent edits a git repository without asking, even in the mode in which it should ask. Friday then
    /// writes files on behalf of the agent, and asks the user before each write. The list has the modes in which Friday
    /// does not ask.
    pub edits_through_friday: Option<&'static [&'static str]>,
    /// The oldest Node.js version that the agent's npm package supports.
    pub oldest_node: Option<NodeVersion>,
    /// True if Friday starts the agent's script with Node.js options that make it start sooner.
    pub tunes_node: bool,
    /// The first words of the warning that the agent gives if a resumed session has a different model than before.
    pub model_warning: Option<&'static str>,
    /// Environment variables to set for the agent, unless the user has already set them.
    pub env: &'static [(&'static str, &'static str)],
    pub plugin: Option<Plugin>,
    /// True if the agent can be started ahead of time, outside the project. It must not store sessions that never had a
    /// prompt.
    pub can_be_spare: bool,
    /// True if the agent runs each command in a new Unix session. A process in the agent's own Unix session is then a
    /// helper, such as an MCP server, and not a job.
    pub detaches_commands: bool,
    /// True if the agent may compact the conversation long before it fills the context window that the agent reports.
    pub compacts_early: bool,
    /// The login method to use if the agent has only an API key. Such an agent must be told to use the key before it
    /// can restore a session.
    pub key_login: Option<KeyLogin>,
    /// True if the agent opens sessions even without a login. An open session then does not prove that the agent is
    /// logged in.
    pub opens_sessions_logged_out: bool,
    pub deletes_sessions: bool,
    /// True if the agent treats every prompt that starts with a slash as a command, and may discard such a prompt.
    pub reads_slash: bool,
    /// True if the agent attaches, without asking, the files that a prompt's last text block mentions with `@`.
    pub reads_mentions: bool,
    /// True if the agent cancels the turn when the user rejects a request for approval. The agent then discards any
    /// steer that it has not read yet.
    pub refusal_ends_turn: bool,
    /// True if the agent forgets a prompt that is cancelled before the model has called a tool.
    pub forgets_cancelled_prompt: bool,
    /// A JSON pointer into the `_meta` of a subagent's tool call. It points to the id of the tool call that started the
    /// subagent.
    pub parent_marker: Option<&'static str>,
    /// The prefix of the answer text with which the agent reports a change of mode.
    pub mode_prefix: Option<&'static str>,
    /// The prefixes of error messages that the agent streams as answer text, just before it fails the turn.
    pub error_prefixes: &'static [&'static str],
    /// A JSON pointer into a session update, and the value at that pointer which means that the turn has failed. This
    /// field is for agents that report failure in no other way.
    pub failure_marker: Option<(&'static str, &'static str)>,
    pub reviewer: ReviewerRecipe,
}

/// The way to keep an agent from changing files while it is a reviewer. Friday also refuses all of its requests.
pub struct ReviewerRecipe {
    /// The mode to set. If this is `None`, Friday sets a mode in which the agent asks first.
    pub mode: Option<&'static str>,
    pub restriction: Restriction,
}

/// What a reviewer needs besides its mode, because the user's own settings can allow actions in any mode.
#[derive(Clone, Copy)]
pub enum Restriction {
    None,
    /// The JSON to send as the `_meta` of the request that opens the session.
    SessionMeta(&'static str),
    /// A policy file. Its path is added to the command line, after `arguments`.
    Policy {
        file_name: &'static str,
        source: &'static str,
        arguments: &'static [&'static str],
        /// The agent ignores the file if this folder has a policy of the machine's administrator.
        system_dir: &'static str,
    },
    /// JSON to merge into the settings in an environment variable.
    Settings {
        variable: &'static str,
        json: &'static str,
    },
    /// The same as `Settings`. Friday also reads Codex's files, to turn off the servers and rules that they define.
    CodexSettings {
        variable: &'static str,
        json: &'static str,
    },
}

pub enum InstallSource {
    /// Friday installs this package when the program is not on `PATH`.
    Npm(&'static str),
    Website(&'static str),
}

/// A plugin that Friday makes the agent load. Its file is added to the `plugin` list of the JSON settings in the
/// environment variable `variable`.
pub struct Plugin {
    pub file_name: &'static str,
    pub source: &'static str,
    pub variable: &'static str,
    /// The entries to add to the `permission` key of the JSON settings in `variable`.
    pub permissions: &'static [(&'static str, &'static str)],
}

pub struct KeyLogin {
    pub variable: &'static str,
    pub method: &'static str,
}

/// The known modes of an agent, and how safe each one is.
///
/// The same id can mean different things. For example, `auto` still checks actions on Claude, but allows everything on
/// goose.
pub enum Modes {
    /// The agent asks first in every mode.
    AllAsk,
    /// Any mode that is not listed may allow everything.
    Listed {
        /// The modes in which the agent asks before it edits. Friday starts in the first one that the agent offers.
        asking: &'static [&'static str],
        /// The remaining modes in which the agent still needs approval for some actions.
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

/// The location of the user's preferred mode, which is a value in a JSON file in the agent's own folder.
pub struct ModePreference {
    /// The environment variable that names the agent's folder.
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

/// The profile that is used for an agent that is not built in.
pub const GENERIC: Profile = Profile {
    name: "",
    program: "",
    arguments: &[],
    source: InstallSource::Website(""),
    reported_name: "",
    config_files: &[],
    reads_instructions: &[],
    login_variable: None,
    follows_renames: false,
    modes: Modes::Listed {
        asking: &["default", "approve", "read-only", "ask"],
        guarded: &["plan", "acceptEdits"],
    },
    editing_mode: "acceptEdits",
    mode_preference: None,
    edits_through_friday: None,
    oldest_node: None,
    tunes_node: false,
    model_warning: None,
    env: &[],
    plugin: None,
    can_be_spare: false,
    detaches_commands: false,
    compacts_early: false,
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
    reviewer: ReviewerRecipe {
        mode: None,
        restriction: Restriction::None,
    },
};

pub const BUILT_IN: &[Profile] = &[
    Profile {
        name: "claude",
        program: "claude-agent-acp",
        source: InstallSource::Npm("@agentclientprotocol/claude-agent-acp@0.117.1"),
        reported_name: "@agentclientprotocol/claude-agent-acp",
        config_files: &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/skills/",
            ".claude/commands/",
            ".claude/agents/",
            ".mcp.json",
        ],
        reads_instructions: &["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"],
        login_variable: Some("CLAUDE_CONFIG_DIR"),
        follows_renames: true,
        native_package: Some("@anthropic-ai/claude-agent-sdk-"),
        can_be_spare: true,
        detaches_commands: true,
        compacts_early: true,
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
        tunes_node: true,
        opens_sessions_logged_out: true,
        deletes_sessions: true,
        reads_slash: true,
        reads_mentions: true,
        parent_marker: Some("/claudeCode/parentToolUseId"),
        error_prefixes: &[
            "API Error",
            "Failed to authenticate",
            "You've hit your ",
            "You've reached your ",
            "You're out of ",
        ],
        // The reviewer has no tool that can write, so no rule in the settings can allow a write. The settings still
        // load, because they can contain the login.
        reviewer: ReviewerRecipe {
            mode: Some("default"),
            restriction: Restriction::SessionMeta(
                r#"{"claudeCode": {"options": {
                    "tools": ["Read", "Grep", "Glob"], "disallowedTools": ["mcp__*"], "strictMcpConfig": true,
                    "settings": {"disableAllHooks": true}, "persistSession": false
                }}}"#,
            ),
        },
        ..GENERIC
    },
    Profile {
        name: "codex",
        program: "codex-acp",
        source: InstallSource::Npm("@agentclientprotocol/codex-acp@2.14.1"),
        reported_name: "@agentclientprotocol/codex-acp",
        config_files: &[".codex/"],
        reads_instructions: &["AGENTS.md"],
        login_variable: Some("CODEX_HOME"),
        native_package: Some("@openai/codex-"),
        can_be_spare: true,
        detaches_commands: true,
        modes: Modes::Listed {
            asking: &["read-only"],
            guarded: &["workspace-write", "agent"],
        },
        editing_mode: "workspace-write",
        oldest_node: Some(NodeVersion { major: 22, minor: 0 }),
        model_warning: Some("This session was recorded with model "),
        deletes_sessions: true,
        reads_slash: true,
        refusal_ends_turn: true,
        failure_marker: Some(("/_meta/codex/threadStatus/type", "systemError")),
        // In this mode, a sandbox makes every write of a command fail.
        reviewer: ReviewerRecipe {
            mode: Some("read-only"),
            restriction: Restriction::CodexSettings {
                variable: "CODEX_CONFIG",
                json: r#"{"features": {"apps": false, "plugins": false, "hooks": false, "multi_agent": false}}"#,
            },
        },
        ..GENERIC
    },
    Profile {
        name: "gemini",
        program: "gemini",
        arguments: &["--acp"],
        source: InstallSource::Npm("@google/gemini-cli@0.72.0"),
        reported_name: "gemini-cli",
        config_files: &[".gemini/", ".env"],
        reads_instructions: &["GEMINI.md"],
        modes: Modes::Listed {
            asking: &["default"],
            guarded: &["autoEdit", "plan"],
        },
        editing_mode: "autoEdit",
        oldest_node: Some(NodeVersion { major: 20, minor: 0 }),
        // Friday has already asked the user to trust the folder. Without this variable, Gemini reads no instructions
        // file and refuses most of its modes.
        env: &[("GEMINI_CLI_TRUST_WORKSPACE", "true")],
        detaches_commands: true,
        compacts_early: true,
        key_login: Some(KeyLogin {
            variable: "GEMINI_API_KEY",
            method: "gemini-api-key",
        }),
        reads_slash: true,
        forgets_cancelled_prompt: true,
        mode_prefix: Some("[MODE_UPDATE] "),
        // An empty list of MCP servers would allow all of them, so the list names one that does not exist.
        reviewer: ReviewerRecipe {
            mode: Some("default"),
            restriction: Restriction::Policy {
                file_name: "gemini-reviewer.toml",
                source: include_str!("gemini-reviewer.toml"),
                arguments: &["--allowed-mcp-server-names", "friday-allows-none", "--admin-policy"],
                system_dir: if cfg!(target_os = "macos") {
                    "/Library/Application Support/GeminiCli/policies"
                } else {
                    "/etc/gemini-cli/policies"
                },
            },
        },
        ..GENERIC
    },
    Profile {
        name: "copilot",
        program: "copilot",
        arguments: &["--acp"],
        source: InstallSource::Npm("@github/copilot@1.0.102"),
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
        source: InstallSource::Website("https://opencode.ai"),
        reported_name: "OpenCode",
        config_files: &["opencode.json", "opencode.jsonc", ".opencode/"],
        reads_instructions: &["AGENTS.md", "CLAUDE.md"],
        detaches_commands: true,
        modes: Modes::AllAsk,
        plugin: Some(Plugin {
            file_name: "opencode-ask-first.ts",
            source: include_str!("opencode-ask-first.ts"),
            variable: "OPENCODE_CONFIG_CONTENT",
            permissions: &[("edi?", "ask"), ("bas?", "ask")],
        }),
        // The reviewer is a mode of its own, because a mode's rules override all of the user's shared rules.
        reviewer: ReviewerRecipe {
            mode: Some("friday-reviewer"),
            restriction: Restriction::Settings {
                variable: "OPENCODE_CONFIG_CONTENT",
                json: r#"{"agent": {"friday-reviewer": {"mode": "primary", "permission": {
                    "*": "deny", "grep": "allow", "glob": "allow", "list": "allow",
                    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}
                }}}}"#,
            },
        },
        opens_sessions_logged_out: true,
        reads_slash: true,
        ..GENERIC
    },
    Profile {
        name: "goose",
        program: "goose",
        arguments: &["acp"],
        source: InstallSource::Npm("@aaif/goose-acp@1.50.0"),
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
        source: InstallSource::Website("https://cursor.com/cli"),
        config_files: &[".cursor/"],
        // Cursor's `ask` mode only answers questions, so Friday does not start in it.
        modes: Modes::Listed {
            asking: &[],
            guarded: &["agent", "plan", "ask"],
        },
        reviewer: ReviewerRecipe {
            mode: Some("ask"),
            restriction: Restriction::None,
        },
        ..GENERIC
    },
    Profile {
        name: "kimi",
        program: "kimi",
        arguments: &["acp"],
        source: InstallSource::Npm("@moonshot-ai/kimi-code@2.11.1"),
        reported_name: "Kimi Code CLI",
        config_files: &[".kimi-code/mcp.json", ".kimi-code/local.toml", ".mcp.json"],
        reads_instructions: &["AGENTS.md"],
        modes: Modes::Listed {
            asking: &["default"],
            guarded: &["plan"],
        },
        edits_through_friday: Some(&["auto", "yolo"]),
        oldest_node: Some(NodeVersion { major: 24, minor: 15 }),
        ..GENERIC
    },
];
