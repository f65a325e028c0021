//! A program in a pty, timed from outside. Output is stamped as it arrives, before it is parsed.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pty_process::blocking::Pty;

use crate::support::{Sandbox, open_pty, pty_command};

const TIMEOUT: Duration = Duration::from_secs(30);
/// Questions that a real terminal answers, so that no program waits for a timeout.
const ANSWERS: [(&[u8], &[u8]); 3] = [
    (b"\x1b[c", b"\x1b[?62c"),
    (b"\x1b[6n", b"\x1b[1;1R"),
    (b"\x1b]11;?", b"\x1b]11;rgb:0000/0000/0000\x1b\\"),
];

pub struct Probe {
    pub started: Instant,
    /// When the bytes that made the present screen arrived.
    pub stamp: Instant,
    pub bytes: usize,
    parser: vt100::Parser,
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
    pty: Arc<Pty>,
    child: Child,
}

impl Probe {
    pub fn start(sandbox: &Sandbox, dir: &str, command: &[&str]) -> Self {
        let command = pty_command(sandbox, command[0], dir).args(&command[1..]);
        let (pty, program_side) = open_pty((120, 40));
        let ((sender, output), screen) = (mpsc::channel(), pty.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(read @ 1..) = (&*screen).read(&mut buffer) {
                _ = sender.send((Instant::now(), buffer[..read].to_vec()));
                for (_, answer) in ANSWERS
                    .iter()
                    .filter(|(question, _)| buffer[..read].windows(question.len()).any(|it| it == *question))
                {
                    _ = (&*screen).write_all(answer);
                }
            }
        });
        let started = Instant::now();
        let child = command.spawn(program_side).unwrap();
        Self {
            started,
            stamp: started,
            bytes: 0,
            parser: vt100::Parser::new(40, 120, 0),
            output,
            pty,
            child,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn press(&self, keys: &str) -> Instant {
        let now = Instant::now();
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        now
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    /// Takes the next output, if any comes in time.
    pub fn pump(&mut self, wait: Duration) -> bool {
        let Ok((stamp, bytes)) = self.output.recv_timeout(wait) else {
            return false;
        };
        self.parser.process(&bytes);
        self.stamp = stamp;
        self.bytes += bytes.len();
        true
    }

    pub fn idle(&mut self, time: Duration) {
        let until = Instant::now() + time;
        while self.pump(until.saturating_duration_since(Instant::now())) && Instant::now() < until {}
    }

    /// Milliseconds from `since` until `text` was on screen.
    #[track_caller]
    pub fn time(&mut self, since: Instant, text: &str) -> f64 {
        while !self.screen().contains(text) {
            assert!(
                self.pump(TIMEOUT) && since.elapsed() < TIMEOUT,
                "no {text:?} on\n{}",
                self.screen()
            );
        }
        millis(self.stamp - since)
    }

    /// Milliseconds from typing `keys` until `text` is on screen.
    #[track_caller]
    pub fn time_keys(&mut self, keys: &str, text: &str) -> f64 {
        self.time(self.press(keys), text)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // The program leads the group of whatever it started in this terminal.
        if let Some(group) = rustix::process::Pid::from_raw(self.pid() as i32) {
            _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        _ = self.child.wait();
    }
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
