//! Builds the `ssh` commands for one host.

use std::path::PathBuf;
use std::process::Command;

use crate::model::{Host, Paths};
use crate::util::files::create_private_dir;

const FIND_FRIDAY: &str = include_str!("find_friday.sh");
/// Turns off the settings that a user may have for their own sessions, and that would break Friday's commands.
const COMMON_OPTIONS: [&str; 3] = ["RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no"];

/// Whether ssh may go through a master connection, which is an open connection that several ssh commands share. A
/// sign-in leaves one, and so does the user's own `ControlMaster` setting.
#[derive(Clone, Copy)]
pub(super) enum Master {
    Use,
    Avoid,
}

#[derive(Clone, Debug)]
pub struct Ssh {
    host: Host,
    paths: Paths,
    program: PathBuf,
}

impl Ssh {
    pub fn new(host: Host, paths: &Paths) -> Self {
        Self {
            host,
            paths: paths.clone(),
            program: "ssh".into(),
        }
    }

    /// Uses this program instead of the `ssh` on `PATH`.
    pub fn with_program(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Returns the command that lets the user answer ssh's questions in their terminal. After it has succeeded, other
    /// commands for this host need no answers.
    ///
    /// The command leaves a master connection in the background. That connection ends after it has been unused for ten
    /// minutes, or after the host has been silent for one minute.
    pub fn sign_in(&self) -> Command {
        let options = [
            "ControlMaster=auto",
            "ControlPersist=600",
            "ServerAliveInterval=15",
            "ServerAliveCountMax=4",
            "BatchMode=no",
        ];
        let socket = create_private_dir(&self.paths.state).and_then(|()| self.paths.ssh_socket(&self.host));
        let socket = socket.inspect_err(|error| tracing::warn!("cannot share an ssh connection: {error:#}"));
        self.command("-T", &options, socket.ok(), "true")
    }

    /// Returns the command that runs `friday` with these arguments on the host, in the user's terminal.
    pub fn friday_in_terminal(&self, arguments: &[&str]) -> Command {
        let line = friday_line(&[&["proxy", "--run"], arguments].concat());
        self.command("-t", &[], self.signed_in_socket(), &line)
    }

    /// Returns the command that runs `friday proxy` on the host, and never asks the user anything.
    pub(super) fn proxy(&self, master: Master) -> Command {
        let options = [
            "BatchMode=yes",
            // A lower level would hide a login link.
            "LogLevel=INFO",
            // This still uses a master connection that the user has opened. But this ssh must not become a master,
            // because Friday may kill it at any time, which would end the user's other sessions too.
            "ControlMaster=no",
        ];
        // An older Friday reads `proxy` as a project's name. The flag makes it fail before it starts anything.
        let line = friday_line(&["proxy", "--stdio"]);
        let socket = match master {
            Master::Use => self.signed_in_socket(),
            Master::Avoid => Some("none".into()),
        };
        let mut command = self.command("-T", &options, socket, &line);
        // `BatchMode` does not apply to the ssh that `ProxyJump` starts.
        command.env("SSH_ASKPASS_REQUIRE", "never").env_remove("SSH_ASKPASS");
        command
    }

    /// Returns a command that succeeds if a master connection is running. The command does not use the network.
    pub(super) fn check_master(&self) -> Command {
        self.command("-Ocheck", &[], self.signed_in_socket(), "")
    }

    fn signed_in_socket(&self) -> Option<PathBuf> {
        self.paths.ssh_socket(&self.host).ok().filter(|socket| socket.exists())
    }

    fn command(&self, flag: &str, options: &[&str], socket: Option<PathBuf>, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(flag);
        for option in COMMON_OPTIONS.iter().chain(options) {
            command.args(["-o", option]);
        }
        if let Some(socket) = socket {
            command.args(["-S", &socket.to_string_lossy().replace('%', "%%")]);
        }
        command.args(["--", self.host.as_str(), line]);
        command
    }
}

/// Returns a command line that runs `friday`, and that means the same in sh, bash, zsh, fish and csh.
fn friday_line(arguments: &[&str]) -> String {
    let lines = FIND_FRIDAY.lines().map(str::trim);
    let code: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    // csh expands `!` even inside single quotes.
    let script = code.join(" ").replace('!', r"'\!'");
    let arguments: Vec<_> = arguments.iter().map(|argument| encode(argument)).collect();
    format!("exec /bin/sh -c '{script}' sh {}", arguments.join(" "))
}

/// Writes each special byte as an octal escape for `printf %b`. Quoting is not enough, because shells disagree about
/// backslashes and newlines inside quotes.
fn encode(argument: &str) -> String {
    if argument.is_empty() {
        return "''".to_owned();
    }
    let mut word = String::new();
    for byte in argument.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_./".contains(&byte) {
            word.push(byte.into());
        } else {
            word += &format!(r"\\0{byte:03o}");
        }
    }
    word
}
