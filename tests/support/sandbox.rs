//! A temporary home with three projects, and ways to run `friday` in it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Terminal, wait_for, wait_until};

pub const FLOATY: &str = "repos/floaty.dev";
pub const FLASHCARDS: &str = "repos/flashcards-app";
pub const FLAGS: &str = "repos/flags-demo";
/// A project beside the others whose name matches no query of the tests.
pub const START: &str = "repos/start";
pub const PRIMING: &str = "Read CLAUDE.md and acknowledge the project context.";
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
pub const JPEG: &[u8] = b"\xff\xd8\xff\xe0";
const STAND_INS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/bin");
const NOBODY: u32 = 65534;

pub struct Sandbox {
    dir: TempDir,
    is_kept_on_failure: bool,
    pub home: PathBuf,
    pub program: PathBuf,
    pub env: BTreeMap<String, String>,
    user: Option<u32>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn script_agent() -> String {
    let agent = Path::new(env!("CARGO_BIN_EXE_friday")).with_file_name("examples/script-agent");
    assert!(
        agent.exists(),
        "run `cargo build --examples` first, or plain `cargo test`"
    );
    shell_words::quote(agent.to_str().unwrap()).into_owned()
}

impl Sandbox {
    pub fn new() -> Self {
        // Not under TMPDIR, which on macOS is long enough to wrap the messages that tests look for.
        let dir = tempfile::Builder::new().prefix("t").tempdir_in("/tmp").unwrap();
        let home = dir.path().canonicalize().unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", format!("{STAND_INS}:{}", std::env::var("PATH").unwrap())),
            // If a test replaces PATH, the real `systemd-inhibit` still cannot reach the machine's D-Bus.
            (
                "DBUS_SYSTEM_BUS_ADDRESS",
                format!("unix:path={}/no-bus", home.display()),
            ),
            ("TERM", "xterm-256color".into()),
            ("FRIDAY_AGENT", script_agent()),
            ("AGENT_DIR", home.join("agent").display().to_string()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let sandbox = Self {
            dir,
            is_kept_on_failure: false,
            home,
            program: env!("CARGO_BIN_EXE_friday").into(),
            env,
            user: None,
        };
        sandbox.mkdir("agent");
        for project in [FLOATY, FLASHCARDS, FLAGS, START] {
            sandbox.write(&format!("{project}/CLAUDE.md"), format!("Rules of {}", &project[6..]));
        }
        sandbox
    }

    /// Permissions do not bind root, so under root this runs Friday as another user.
    pub fn unprivileged(mut self) -> Self {
        if rustix::process::getuid().is_root() {
            let copy = self.path("friday");
            // By another process, so that no thread here forks with the copy open for writing.
            assert!(
                Command::new("cp")
                    .arg(&self.program)
                    .arg(&copy)
                    .status()
                    .unwrap()
                    .success()
            );
            assert!(
                Command::new("chown")
                    .args(["-R", &NOBODY.to_string()])
                    .arg(&self.home)
                    .status()
                    .unwrap()
                    .success()
            );
            self.program = copy;
            self.user = Some(NOBODY);
        }
        self
    }

    /// Leaves the whole home on disk if the test fails.
    pub fn keep_on_failure(&mut self) {
        self.is_kept_on_failure = true;
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub fn agent_flags(&mut self, flags: &str) {
        self.set("FRIDAY_AGENT", format!("{} {flags}", script_agent()));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.join(relative)
    }

    pub fn shown(&self, relative: &str) -> String {
        self.path(relative).display().to_string()
    }

    pub fn mkdir(&self, relative: &str) {
        fs::create_dir_all(self.path(relative)).unwrap();
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn remove(&self, relative: &str) {
        fs::remove_dir_all(self.path(relative)).unwrap();
    }

    pub fn chmod(&self, relative: &str, mode: u32) {
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn configure(&self, settings: &str) {
        self.write(".config/friday/config.toml", settings);
    }

    /// Lets the scripted agent past `wait GATE`.
    pub fn open_gate(&self, gate: &str) {
        self.write(&format!("agent/{gate}"), "");
    }

    /// Makes the scripted agents refuse every prompt until the Unix time `until`, and report `reset` as the reset time.
    pub fn limit_usage(&self, until: u64, reset: Option<u64>) {
        let reset = reset.map(|time| time.to_string()).unwrap_or_default();
        self.write("agent/limit.new", format!("{until} {reset}"));
        fs::rename(self.path("agent/limit.new"), self.path("agent/limit")).unwrap();
    }

    /// Kills Friday, and moves each stored wake-up time into the past, as if the machine had slept past the reset.
    pub fn sleep_past_the_reset(&self) {
        self.kill_server();
        let sql = "UPDATE conversations SET record = json_replace(record, '$.pause.stage.waiting.until', 1)";
        self.database().execute(sql, []).unwrap();
    }

    pub fn program_in(&self, program: impl AsRef<std::ffi::OsStr>, dir: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .env("PWD", self.path(dir))
            .current_dir(self.path(dir));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    #[track_caller]
    pub fn git(&self, dir: &str, args: &[&str]) -> String {
        let settings = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
            "-c",
            "maintenance.auto=false",
        ];
        // If a command has its own PATH, Rust starts a program without a full path by copying this large process.
        static GIT: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());
        let run = Run::of(self.program_in(&*GIT, dir).args(settings).args(args).spawn().unwrap());
        assert_eq!(run.code, 0, "{run:?}");
        run.out
    }

    /// Makes `dir` a repository with all that it holds committed.
    pub fn commit_all(&self, dir: &str) {
        for args in [&["init"][..], &["add", "."], &["commit", "-m", "First commit"]] {
            self.git(dir, args);
        }
    }

    /// Makes a worktree of [`FLOATY`], and returns its path from the home directory.
    #[track_caller]
    pub fn add_worktree(&self, branch: &str) -> String {
        self.send(FLOATY, &format!("/worktree {branch}"));
        self.active()
    }

    /// From the home directory.
    pub fn active(&self) -> String {
        self.status()["active"]
            .as_str()
            .unwrap()
            .strip_prefix(&self.shown(""))
            .unwrap()
            .to_owned()
    }

    /// Writes a file, and commits all.
    pub fn commit(&self, dir: &str, file: &str, content: &str) {
        self.write(&format!("{dir}/{file}"), content);
        self.git(dir, &["add", "."]);
        self.git(dir, &["commit", "-m", &format!("Write {file}")]);
    }

    /// Puts a script ahead of all programs. It holds `body`, and can run the real program as `$REAL`.
    pub fn wrap_program(&mut self, name: &str, body: &str) {
        let real = which::which(name).unwrap_or_default();
        self.write(
            &format!("bin/{name}"),
            format!("#!/bin/sh\nREAL='{}'\n{body}\n", real.display()),
        );
        self.chmod(&format!("bin/{name}"), 0o700);
        self.set("PATH", format!("{}:{}", self.shown("bin"), self.env["PATH"]));
    }

    pub fn spawn(&self, dir: &str, args: &[&str]) -> Child {
        self.program_in(&self.program, dir)
            .args(args)
            .stdin(Stdio::null())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, dir: &str, args: &[&str]) -> Run {
        Run::of(self.spawn(dir, args))
    }

    pub fn send_stdin(&self, dir: &str, input: &[u8]) -> Run {
        self.run_with_input(dir, &["send", "-"], input)
    }

    pub fn run_with_input(&self, dir: &str, args: &[&str], input: &[u8]) -> Run {
        let mut child = self.program_in(&self.program, dir).args(args).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input);
        Run::of(child)
    }

    /// What a successful `friday send` printed.
    #[track_caller]
    pub fn send(&self, dir: &str, text: &str) -> String {
        let run = self.run(dir, &["send", text]);
        assert_eq!(run.code, 0, "{run:?}");
        run.out.trim_end().to_owned()
    }

    /// Like [`Self::send`], for a command that asks first.
    #[track_caller]
    pub fn agree(&self, dir: &str, command: &str) -> String {
        let run = self.run(dir, &["send", "--yes", command]);
        assert_eq!(run.code, 0, "{run:?}");
        run.out.trim_end().to_owned()
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.run("", &["status", "--json"]).out).unwrap()
    }

    #[track_caller]
    pub fn wait_for_state(&self, project: &str, state: &str) {
        wait_for(|| {
            let status = self.status();
            let is_it = |line: &Value| line["path"] == self.shown(project) && line["state"] == state;
            status["projects"]
                .as_array()
                .unwrap()
                .iter()
                .any(is_it)
                .then_some(())
                .ok_or(format!("{project} {state} in {status}"))
        });
    }

    pub fn server_pid(&self) -> u32 {
        wait_for(|| self.status()["pid"].as_u64().ok_or("a running server".to_owned())) as u32
    }

    pub fn kill_server(&self) {
        let pid = self.server_pid();
        signal(pid, Signal::KILL);
        wait_until("the server to die", || !is_alive(pid));
    }

    pub fn stop(&self) {
        self.run("", &["stop", "--yes"]);
    }

    /// Starts a server under the shell's `limits`.
    pub fn serve_with(&self, limits: &str) -> Child {
        let script = format!("{limits}; exec \"$0\" serve");
        let server = self
            .program_in("sh", START)
            .args(["-c", &script])
            .arg(&self.program)
            .spawn()
            .unwrap();
        assert_eq!(self.server_pid(), server.id());
        server
    }

    /// Has the server's files refuse to grow past `bytes`, as on a full disk.
    #[cfg(target_os = "linux")]
    pub fn allow_files_of(&self, bytes: Option<u64>) {
        use rustix::process::{Resource, Rlimit, prlimit};
        let limit = Rlimit {
            current: bytes,
            maximum: None,
        };
        prlimit(Pid::from_raw(self.server_pid() as i32), Resource::Fsize, limit).unwrap();
    }

    /// The open conversations in `project`, as `status --json` has them.
    pub fn conversations(&self, project: &str) -> Vec<Value> {
        let all = self.status()["conversations"].as_array().unwrap().clone();
        all.into_iter()
            .filter(|row| row["path"] == self.shown(project))
            .collect()
    }

    pub fn terminal(&self, dir: &str, args: &[&str]) -> Terminal {
        Terminal::open(self, &self.program, dir, args, (120, 40))
    }

    /// A terminal that has come up in [`START`].
    pub fn start(&self) -> Terminal {
        let terminal = self.terminal(START, &[]);
        terminal.wait("Alive!");
        terminal
    }

    /// A terminal that has switched to [`FLOATY`], whose agent is primed and idle.
    pub fn start_in_floaty(&self) -> Terminal {
        let terminal = self.start();
        terminal.enter("/project floaty").wait("Rules of floaty.dev");
        self.wait_for_state(FLOATY, "idle");
        terminal
    }

    /// The scripted agents' log entries for one ACP method, or `start`.
    pub fn agent_log(&self, method: &str) -> Vec<Value> {
        self.read("agent/log")
            .lines()
            .flat_map(serde_json::from_str::<Value>)
            .filter(|entry| entry["method"] == method)
            .collect()
    }

    pub fn agent_pids(&self) -> Vec<u32> {
        self.agent_log("start")
            .iter()
            .map(|start| start["pid"].as_u64().unwrap() as u32)
            .collect()
    }

    /// All of the last prompt, with what Friday added to it.
    pub fn told(&self) -> String {
        self.agent_log("session/prompt").pop().unwrap()["params"]["prompt"].to_string()
    }

    /// Every prompt that reached an agent in `project`.
    pub fn prompts(&self, project: &str) -> Vec<String> {
        let here = self
            .agent_log("session/prompt")
            .into_iter()
            .filter(|entry| entry["cwd"] == self.shown(project));
        here.map(|entry| entry["params"]["prompt"][0]["text"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Whether any file of Friday's state holds `text`.
    pub fn state_holds(&self, text: &str) -> bool {
        let files = ignore::WalkBuilder::new(self.path(".local/state/friday"))
            .standard_filters(false)
            .build()
            .flatten();
        files
            .flat_map(|file| fs::read(file.path()))
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    /// Puts the scripted agent on `PATH` as `program`.
    pub fn install_agent_as(&mut self, program: &str) {
        self.mkdir("bin");
        let agent = shell_words::split(&script_agent()).unwrap().remove(0);
        std::os::unix::fs::symlink(agent, self.path(&format!("bin/{program}"))).unwrap();
        self.set("PATH", format!("{}:{}", self.shown("bin"), self.env["PATH"]));
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".local/state/friday/friday.db")).unwrap()
    }

    /// Waits until a query of the database finds something.
    #[track_caller]
    pub fn wait_for_row(&self, query: &str) {
        wait_until(query, || {
            self.database()
                .prepare(query)
                .is_ok_and(|mut query| query.exists([]).unwrap_or(false))
        });
    }

    /// Waits until the database has a transcript entry that starts with `text`.
    #[track_caller]
    pub fn wait_for_entry(&self, text: &str) {
        self.wait_for_row(&format!("SELECT 1 FROM entries WHERE text LIKE '{text}%'"));
    }

    /// Waits until the bot has read this many turns that ended at a usage limit. A turn that the bot reads only after
    /// the limit's question is answered gets a message of its own.
    #[track_caller]
    pub fn wait_until_bot_has_read_limits(&self, count: usize) {
        let read = "SELECT count(*) FROM telegram_cursors WHERE cursor LIKE '%BehindQuestion%'";
        self.wait_for_row(&format!("SELECT 1 WHERE ({read}) = {count}"));
    }

    #[track_caller]
    pub fn wait_for_file(&self, relative: &str) {
        wait_until(relative, || self.path(relative).exists());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.read(".local/state/friday/friday.log"));
            if self.is_kept_on_failure {
                self.dir.disable_cleanup(true);
                eprintln!("The database and all logs are kept in {}", self.home.display());
            }
        }
    }
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn fails_with(&self, message: &str) {
        assert!(
            self.code == 1 && self.err.contains(message),
            "expected a failure with {message:?}: {self:?}"
        );
    }
}

pub fn signal(pid: u32, signal: Signal) {
    _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

pub fn has_children(pid: u32) -> bool {
    let parents = Command::new("ps").args(["-A", "-o", "ppid="]).output().unwrap().stdout;
    String::from_utf8_lossy(&parents)
        .split_whitespace()
        .any(|parent| parent.parse() == Ok(pid))
}

/// A zombie that nobody has waited for counts as dead.
pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", &pid.to_string()])
        .output()
        .unwrap()
        .stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}
