//! A program in a pty, and the screen that a terminal would show for it.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use pty_process::Size;
use pty_process::blocking::Pty;

use super::{Sandbox, open_pty, pty_command, wait_for, wait_until};

pub const ENTER: &str = "\r";
/// As the keyboard protocol sends it: a bare escape byte can merge with the key after it.
pub const ESC: &str = "\x1b[27u";
pub const TAB: &str = "\t";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const PAGE_UP: &str = "\x1b[5~";
pub const PAGE_DOWN: &str = "\x1b[6~";
pub const F1: &str = "\x1bOP";

pub fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).into()
}

pub fn alt(key: char) -> String {
    format!("\x1b{key}")
}

type Keyboard = Box<dyn FnMut(&[u8]) + Send>;

pub struct Terminal {
    child: RefCell<Child>,
    pty: Arc<Pty>,
    keyboard: RefCell<Keyboard>,
    output: Arc<Mutex<Output>>,
}

pub struct Output {
    parser: vt100::Parser,
    pub bytes: Vec<u8>,
    /// How many of the bytes the screen has taken. It never takes half a frame.
    shown: usize,
    is_closed: bool,
}

impl Output {
    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    fn take(&mut self, new: &[u8]) {
        self.bytes.extend(new);
        let waiting = &self.bytes[self.shown..];
        let last = |mark: &[u8]| waiting.windows(mark.len()).rposition(|window| window == mark);
        let begun = last(b"\x1b[?2026h");
        let whole = match begun {
            Some(start) if begun > last(b"\x1b[?2026l") => start,
            _ => waiting.len(),
        };
        self.parser.process(&waiting[..whole]);
        self.shown += whole;
    }
}

/// With `FRIDAY_KEY_DELAY=MILLISECONDS`, keys arrive that much later, together with all that was typed meanwhile. A busy
/// machine does the same now and then, so this finds the tests that type before they have waited.
fn keyboard_of(pty: Arc<Pty>) -> Keyboard {
    let Ok(delay) = std::env::var("FRIDAY_KEY_DELAY") else {
        return Box::new(move |keys| (&*pty).write_all(keys).unwrap());
    };
    let delay = Duration::from_millis(delay.parse().unwrap());
    let (sender, typed) = mpsc::channel::<Vec<u8>>();
    std::thread::spawn(move || {
        while let Ok(mut keys) = typed.recv() {
            std::thread::sleep(delay);
            keys.extend(typed.try_iter().flatten());
            _ = (&*pty).write_all(&keys);
        }
    });
    Box::new(move |keys| _ = sender.send(keys.to_owned()))
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, program: &Path, dir: &str, args: &[&str], (cols, rows): (u16, u16)) -> Self {
        let (pty, program_side) = open_pty((cols, rows));
        let command = pty_command(sandbox, program, dir).args(args);
        let child = command.spawn(program_side).unwrap();
        let output = Arc::new(Mutex::new(Output {
            parser: vt100::Parser::new(rows, cols, 0),
            bytes: Vec::new(),
            shown: 0,
            is_closed: false,
        }));
        let reader = pty.clone();
        let shared = output.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(read @ 1..) = (&*reader).read(&mut buffer) {
                let Ok(mut output) = shared.lock() else { return };
                output.take(&buffer[..read]);
            }
            if let Ok(mut output) = shared.lock() {
                output.is_closed = true;
            }
        });
        Self {
            child: child.into(),
            keyboard: keyboard_of(pty.clone()).into(),
            pty,
            output,
        }
    }

    /// While this is held, the terminal reads nothing from the program.
    pub fn output(&self) -> MutexGuard<'_, Output> {
        self.output.lock().unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.borrow().id()
    }

    pub fn keys(&self, keys: impl AsRef<str>) -> &Self {
        self.keyboard.borrow_mut()(keys.as_ref().as_bytes());
        self
    }

    pub fn enter(&self, line: &str) -> &Self {
        self.keys(format!("{line}{ENTER}"))
    }

    /// Takes the first choice of the dialog that is about to open.
    #[track_caller]
    pub fn agree(&self) -> &Self {
        self.wait("Enter chooses").enter("1")
    }

    pub fn paste(&self, text: &str) -> &Self {
        self.keys(format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn resize(&self, cols: u16, rows: u16) -> &Self {
        // The emulator panics on a wide character in a single column, and on one that a new edge cuts in half.
        let mut output = self.output();
        output.parser.process(b"\x1b[2J");
        output.parser.screen_mut().set_size(rows.max(2), cols.max(2));
        self.pty.resize(Size::new(rows, cols)).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        let output = self.output();
        let rows = output.screen().rows(0, output.screen().size().1);
        rows.map(|row| row.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }

    /// Whether `text` is on screen, however it was wrapped, and whatever bar or mark is beside it.
    pub fn shows(&self, text: &str) -> bool {
        let words = |text: &str| {
            text.split_whitespace()
                .filter(|word| !["│", "◆"].contains(word))
                .collect::<Vec<_>>()
                .join(" ")
        };
        // A turn's duration depends on the clock, so a text that spans the end of a turn may leave that row out.
        let screen = self.screen();
        let rows: Vec<_> = screen.lines().filter(|row| !row.starts_with("  Took ")).collect();
        words(&screen).contains(&words(text)) || words(&rows.join("\n")).contains(&words(text))
    }

    #[track_caller]
    pub fn wait_that(&self, what: &str, check: impl Fn(&Self) -> bool) -> &Self {
        wait_for(|| {
            check(self)
                .then_some(self)
                .ok_or_else(|| format!("{what} on\n{}{}", self.screen(), self.last_words()))
        })
    }

    /// Returns the end of the program's output if the program has ended, because a small screen hides a panic's message.
    fn last_words(&self) -> String {
        let output = self.output();
        if !output.is_closed {
            return String::new();
        }
        let end = String::from_utf8_lossy(&output.bytes[output.bytes.len().saturating_sub(1000)..]);
        format!("\nThe program has ended. Its last output was {end:?}")
    }

    #[track_caller]
    pub fn wait(&self, text: &str) -> &Self {
        self.wait_that(text, |terminal| terminal.shows(text))
    }

    /// Waits for `text`, and then for the turn that brought it to end.
    #[track_caller]
    pub fn wait_answer(&self, text: &str) -> &Self {
        self.wait(text).wait("F1 help")
    }

    #[track_caller]
    pub fn wait_gone(&self, text: &str) -> &Self {
        self.wait_that(&format!("no {text}"), |terminal| !terminal.shows(text))
    }

    /// Waits for the editor's last row to read `text`.
    #[track_caller]
    pub fn wait_draft(&self, text: &str) -> &Self {
        let editor = |terminal: &Self| {
            terminal
                .screen()
                .lines()
                .rev()
                .skip(1)
                .find(|row| !row.starts_with('─'))
                .unwrap_or_default()
                .chars()
                .skip(2)
                .collect::<String>()
        };
        self.wait_that(&format!("the draft {text:?}"), |it| {
            editor(it) == text || (text.is_empty() && editor(it).starts_with("Ask anything"))
        })
    }

    /// Waits for the status line to name `project`.
    #[track_caller]
    pub fn wait_in(&self, project: &str) -> &Self {
        let name = project.rsplit('/').next().unwrap();
        self.wait_that(&format!("to be in {name}"), |it| {
            it.screen()
                .lines()
                .last()
                .is_some_and(|status| status.contains(&format!("{name} ·")))
        })
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.shows(text), "{text:?} is on\n{}", self.screen());
        self
    }

    /// The column and row where `text` starts.
    #[track_caller]
    pub fn find(&self, text: &str) -> (u16, u16) {
        let screen = self.wait(text).screen();
        let (row, before) = screen
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((row, &line[..line.find(text)?])))
            .unwrap();
        (unicode_width::UnicodeWidthStr::width(before) as u16, row as u16)
    }

    #[track_caller]
    pub fn cell(&self, text: &str) -> vt100::Cell {
        let (column, row) = self.find(text);
        self.output().screen().cell(row, column).unwrap().clone()
    }

    /// Presses the left button at one place, and lets it go at another.
    pub fn drag(&self, (x, y): (u16, u16), (to_x, to_y): (u16, u16)) -> &Self {
        self.keys(format!(
            "\x1b[<0;{};{}M\x1b[<32;{2};{3}M\x1b[<0;{2};{3}m",
            x + 1,
            y + 1,
            to_x + 1,
            to_y + 1
        ))
    }

    pub fn has_written(&self, bytes: &str) -> bool {
        self.times_written(bytes) > 0
    }

    pub fn times_written(&self, bytes: &str) -> usize {
        String::from_utf8_lossy(&self.output().bytes).matches(bytes).count()
    }

    /// Waits for the program to end, checks that it gave the terminal back, and returns its status.
    #[track_caller]
    pub fn exit_code(&self) -> i32 {
        let status = wait_for(|| {
            self.child
                .borrow_mut()
                .try_wait()
                .unwrap()
                .ok_or_else(|| format!("an exit on\n{}", self.screen()))
        });
        wait_until("the last output", || self.output().is_closed);
        let screen = self.output().screen().clone();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        status.code().expect("a signal ended the program")
    }

    #[track_caller]
    pub fn quit(&self) {
        self.keys(ctrl('d'));
        assert_eq!(self.exit_code(), 0);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.borrow_mut().try_wait(), Ok(None)) {
            super::signal(self.pid(), rustix::process::Signal::KILL);
        }
        _ = self.child.borrow_mut().wait();
    }
}
