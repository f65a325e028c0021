//! Another machine, which a sandbox reaches through a stand-in for `ssh`. See `script_agent/ssh.rs`.
//!
//! The stand-in is part of the script agent. If a connection fails with `AGENT_DIR`, run `cargo build --examples`.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use super::{Sandbox, script_agent};

pub const PASSPHRASE: &str = "open sesame";
pub const LOGIN_LINK: &str = "https://login.example/a/1234";

/// A sandbox with its own home, agent and server, together with the controls for the network that leads to it.
pub struct RemoteHost {
    machine: Sandbox,
    name: String,
    controls: PathBuf,
}

impl Sandbox {
    /// Returns a local machine whose `hosts` setting names `devbox`, and that host.
    pub fn with_devbox() -> (Self, RemoteHost) {
        let mut local = Self::new();
        let devbox = local.add_host("devbox");
        (local, devbox)
    }

    /// Makes another machine, and adds it to the `hosts` setting. A later `configure` replaces that setting.
    pub fn add_host(&mut self, name: &str) -> RemoteHost {
        if !self.path(".hosts").exists() {
            let hosts = self.shown(".hosts");
            self.wrap_program("ssh", &format!("exec {} --ssh '{hosts}' \"$@\"", script_agent()));
        }
        self.write(&format!(".hosts/{name}/log"), "");
        let settings = self.read(".config/friday/config.toml");
        self.configure(
            &match settings.strip_prefix("hosts = [").and_then(|rest| rest.split_once(']')) {
                Some((names, rest)) => format!("hosts = [{names}, {name:?}]{rest}"),
                None => format!("hosts = [{name:?}]\n{settings}"),
            },
        );
        let mut host = RemoteHost {
            machine: Sandbox::new(),
            name: name.to_owned(),
            controls: self.path(&format!(".hosts/{name}")),
        };
        host.change(|machine| {
            machine.mkdir("bin");
            std::os::unix::fs::symlink(&machine.program, machine.path("bin/friday")).unwrap();
            machine.set("PATH", format!("{}:{}", machine.shown("bin"), machine.env["PATH"]));
        });
        host
    }
}

impl Deref for RemoteHost {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.machine
    }
}

impl RemoteHost {
    /// Changes the machine. Later connections get its new environment. `SHELL` sets the login shell.
    pub fn change(&mut self, change: impl FnOnce(&mut Sandbox)) {
        change(&mut self.machine);
        self.set_control("env", &serde_json::to_string(&self.machine.env).unwrap());
    }

    /// Returns a folder's name in the terminal, such as `devbox:/tmp/t1/repos/start`.
    pub fn qualified(&self, relative: &str) -> String {
        format!("{}:{}", self.name, self.shown(relative))
    }

    /// Replaces the host's `friday` with a shell script. The script can run the real program as `$REAL`.
    pub fn replace_friday(&self, body: &str) {
        self.write(
            "bin/friday.new",
            format!("#!/bin/sh\nREAL='{}'\n{body}\n", self.program.display()),
        );
        self.chmod("bin/friday.new", 0o700);
        fs::rename(self.path("bin/friday.new"), self.path("bin/friday")).unwrap();
    }

    /// Ends all open connections, and loses the data that is on its way. New connections still work.
    pub fn cut(&self) {
        self.set_control("cut", &self.log_position());
    }

    /// Holds back the data of open connections, and makes new connections wait.
    pub fn hang(&self) {
        self.set_control("hang", &u64::MAX.to_string());
    }

    /// Holds back the data of the connections and attempts that exist now. New connections work, as they do after a
    /// laptop has moved to another network.
    pub fn strand(&self) {
        self.set_control("hang", &self.log_position());
    }

    /// Makes new connections wait for ever if they go through the master connection that a sign-in has left.
    pub fn strand_master(&self) {
        self.set_control("dead-master", "");
    }

    /// Ends `hang` or `strand`, and delivers the data that was held back, even if ssh has been killed since.
    pub fn resume(&self) {
        self.clear_control("hang");
    }

    pub fn set_latency(&self, round_trip: Duration) {
        self.set_control("latency", &round_trip.as_micros().to_string());
    }

    /// Makes new connections fail at once, until `accept`.
    pub fn refuse(&self) {
        let words = format!("ssh: connect to host {} port 22: Connection refused", self.name);
        self.set_control("refusal", &words);
    }

    pub fn accept(&self) {
        self.clear_control("refusal");
    }

    /// Makes connections fail until a sign-in, which asks "Enter passphrase" and expects [`PASSPHRASE`].
    pub fn require_passphrase(&self) {
        let words = format!("me@{}: Permission denied (publickey).", self.name);
        self.lock(&words, "Enter passphrase for key 'id_ed25519': ", PASSPHRASE);
    }

    /// Makes connections fail until a sign-in, which asks "Are you sure" and expects `yes`.
    pub fn require_host_key(&self) {
        let question = "Are you sure you want to continue connecting (yes/no/[fingerprint])? ";
        self.lock("Host key verification failed.", question, "yes");
    }

    /// Makes new connections print [`LOGIN_LINK`], and wait for `open_login_link`.
    pub fn require_login_link(&self) {
        self.set_control("login-link", &format!("# To authenticate, visit: {LOGIN_LINK}"));
    }

    pub fn open_login_link(&self) {
        self.clear_control("login-link");
    }

    /// Makes new connections print this text before the command's output.
    pub fn print_banner(&self, text: &str) {
        self.set_control("banner", text);
    }

    /// Returns the arguments of each `ssh` that was started for this host, including those that failed.
    pub fn commands(&self) -> Vec<Vec<String>> {
        let log = fs::read_to_string(self.controls.join("log")).unwrap();
        log.lines().flat_map(serde_json::from_str).collect()
    }

    pub fn connections(&self) -> usize {
        self.commands().len()
    }

    fn lock(&self, words: &str, question: &str, answer: &str) {
        self.set_control("question", question);
        self.set_control("answer", answer);
        self.set_control("locked", words);
    }

    fn log_position(&self) -> String {
        self.controls.join("log").metadata().unwrap().len().to_string()
    }

    fn set_control(&self, name: &str, value: &str) {
        fs::write(self.controls.join("new"), value).unwrap();
        fs::rename(self.controls.join("new"), self.controls.join(name)).unwrap();
    }

    fn clear_control(&self, name: &str) {
        _ = fs::remove_file(self.controls.join(name));
    }
}

impl Drop for RemoteHost {
    fn drop(&mut self) {
        // This ends all connections and prevents new ones, so that no client starts the host's server again.
        _ = fs::rename(
            &self.controls,
            self.controls.with_file_name(format!("{} (gone)", self.name)),
        );
    }
}
