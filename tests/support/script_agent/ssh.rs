//! A stand-in for `ssh`, started as `script-agent --ssh HOSTS ARGUMENTS…`.
//!
//! Each host has a folder in `HOSTS`, whose files `support/host.rs` writes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio, exit};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

const POLL: Duration = Duration::from_millis(10);

struct Connection {
    controls: PathBuf,
    /// The position of this connection in the host's log, which grows with each connection.
    position: u64,
}

pub fn connect() -> ! {
    let arguments: Vec<String> = env::args().skip(3).collect();
    let mut options = Vec::new();
    let mut socket = None;
    let mut words = arguments.iter().map(String::as_str);
    let host = loop {
        match words.next().expect("a host") {
            "-o" => options.push(words.next().unwrap()),
            "-S" => socket = words.next().filter(|path| *path != "none").map(PathBuf::from),
            flag @ ("-t" | "-T" | "-Ocheck") => options.push(flag),
            "--" => break words.next().unwrap(),
            other => fail(&format!("unknown option {other}")),
        }
    };
    let has_master = socket.as_ref().is_some_and(|socket| socket.exists());
    if options.contains(&"-Ocheck") {
        exit(if has_master { 0 } else { 255 });
    }
    let line = words.collect::<Vec<_>>().join(" ");
    let controls = Path::new(&env::args().nth(2).unwrap()).join(host);
    let Ok(mut log) = File::options().append(true).open(controls.join("log")) else {
        fail(&format!(
            "ssh: Could not resolve hostname {host}: Name or service not known"
        ));
    };
    log.write_all(format!("{}\n", serde_json::json!(arguments)).as_bytes())
        .unwrap();
    let position = log.stream_position().unwrap();
    let connection = Connection { controls, position };

    connection.wait_for_network();
    if let Some(words) = connection.control("refusal") {
        fail(&words);
    }
    while has_master && connection.control("dead-master").is_some() {
        thread::sleep(POLL);
    }
    if !has_master {
        connection.authenticate(&options);
    }
    if let Some(socket) = socket.filter(|_| options.contains(&"ControlMaster=auto")) {
        fs::write(socket, "").unwrap();
    }
    let mut command = if io::stdin().is_terminal() {
        connection.shell(&line)
    } else {
        // Another process plays the network, because a real network still delivers data after ssh has been killed.
        let mut network = Command::new(env::current_exe().unwrap());
        network.arg("--network").arg(&connection.controls);
        network.args([&position.to_string(), &line]).process_group(0);
        network
    };
    exit(command.status().unwrap().code().unwrap_or(255))
}

/// Runs the command on the host, and carries its input and output.
pub fn carry() -> ! {
    let arguments: Vec<String> = env::args().skip(2).collect();
    let connection = Arc::new(Connection {
        controls: arguments[0].clone().into(),
        position: arguments[1].parse().unwrap(),
    });
    print!("{}", connection.control("banner").unwrap_or_default());
    io::stdout().flush().unwrap();
    let mut shell = connection.shell(&arguments[2]);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    connection.pass(io::stdin(), child.stdin.take().unwrap());
    let output = connection.pass(child.stdout.take().unwrap(), io::stdout());
    thread::spawn(move || {
        loop {
            connection.end_if_cut();
            thread::sleep(5 * POLL);
        }
    });
    let code = output.join().unwrap().map(|()| child.wait().unwrap().code());
    exit(code.ok().flatten().unwrap_or(255))
}

fn fail(words: &str) -> ! {
    _ = writeln!(io::stderr(), "{words}");
    exit(255)
}

impl Connection {
    fn control(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.controls.join(name)).ok()
    }

    /// Returns true if the control names a position in the log that is not before this connection.
    fn is_affected_by(&self, name: &str) -> bool {
        self.control(name)
            .is_some_and(|last| self.position <= last.parse().unwrap())
    }

    fn end_if_cut(&self) {
        if self.is_affected_by("cut") || !self.controls.exists() {
            fail("Connection closed by remote host.");
        }
    }

    fn wait_for_network(&self) {
        self.end_if_cut();
        while self.is_affected_by("hang") {
            thread::sleep(POLL);
            self.end_if_cut();
        }
    }

    fn authenticate(&self, options: &[&str]) {
        if let Some(words) = self.control("login-link") {
            eprintln!("{words}");
            while self.control("login-link").is_some() {
                thread::sleep(POLL);
                self.end_if_cut();
            }
        }
        if let (Some(words), Some(question)) = (self.control("locked"), self.control("question")) {
            if options.contains(&"BatchMode=yes") {
                fail(&words);
            }
            eprint!("{question}");
            if io::stdin().lines().next().and_then(Result::ok) != self.control("answer") {
                fail(&words);
            }
        }
    }

    fn shell(&self, line: &str) -> Command {
        let variables: BTreeMap<String, String> = serde_json::from_str(&self.control("env").unwrap()).unwrap();
        let mut shell = Command::new(variables.get("SHELL").map_or("/bin/sh", String::as_str));
        shell
            .args(["-c", line])
            .env_clear()
            .envs(&variables)
            .current_dir(&variables["HOME"]);
        shell
    }

    /// Copies one direction of the connection. Each piece arrives half a round trip after it was sent.
    fn pass(
        self: &Arc<Self>,
        mut from: impl Read + Send + 'static,
        mut to: impl Write + Send + 'static,
    ) -> thread::JoinHandle<io::Result<()>> {
        let (sender, in_flight) = mpsc::sync_channel(256);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                if sender.send((Instant::now(), buffer[..length].to_vec())).is_err() {
                    return;
                }
            }
        });
        let connection = self.clone();
        thread::spawn(move || {
            for (sent, bytes) in in_flight {
                let round_trip = connection
                    .control("latency")
                    .map_or(0, |micros| micros.parse().unwrap());
                thread::sleep(Duration::from_micros(round_trip / 2).saturating_sub(sent.elapsed()));
                connection.wait_for_network();
                to.write_all(&bytes)?;
                to.flush()?;
            }
            connection.wait_for_network();
            Ok(())
        })
    }
}
