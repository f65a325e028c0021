//! Takes over the terminal's screen, paints it, and restores it.

use std::fmt::Write as _;
use std::fs::File;
use std::io;
use std::io::Write;

use anyhow::{Context, Result};
use crossterm::event::Event;
use crossterm::terminal;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::keyboard::{Input, Keyboard};
use super::paint;
use super::palette::{BACKGROUND_QUERY, BackgroundReport, Palette, REPORT_SWITCHES};
use crate::config::Theme;
use crate::util::panic::exit_on_panic;
use crate::util::text::one_line;

/// The sequences that take over the terminal. They switch to the alternate screen, turn wrapping off, and turn on
/// bracketed paste, focus reports, and mouse reports for clicks and drags. They ask for keys such as Shift+Enter to be
/// reported, both in xterm's form, which tmux knows, and in kitty's. Last, they save the window title.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?1002h\x1b[?1006h\x1b[>4;1m\x1b[>1u\x1b[22;2t";
const LEAVE: &str = "\x1b[?2031l\x1b[23;2t\x1b[<u\x1b[>4m\x1b[?1006l\x1b[?1002l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h\x1b[?1049l";
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";

/// The terminal while Friday is using it. The terminal is restored when this is dropped, and on a panic.
pub struct Screen {
    tty: File,
    keyboard: Keyboard,
    resized: Signal,
    exit_signals: Vec<Signal>,
    /// The cells that the terminal is showing now.
    shown: Buffer,
    spare: Buffer,
    cursor: Option<Position>,
    title: String,
    palette: Palette,
    follows_background: bool,
}

impl Screen {
    pub fn enter(theme: Theme) -> Result<Self> {
        let tty = open_tty().context("Friday needs a terminal. From a script, use `friday find` or `friday send`")?;
        let exit_signals = exit_signals()?;
        let report_panic = std::panic::take_hook();
        exit_on_panic(move |panic| {
            if let Ok(tty) = open_tty() {
                restore(&tty);
            }
            report_panic(panic);
        });
        let mut screen = Self {
            tty,
            keyboard: Keyboard::new(),
            resized: signal(SignalKind::window_change())?,
            exit_signals,
            shown: Buffer::default(),
            spare: Buffer::default(),
            cursor: None,
            title: String::new(),
            palette: Palette::from_environment(theme),
            follows_background: false,
        };
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.keyboard.start(self.tty.try_clone()?)?;
        self.shown = Buffer::default();
        self.title.clear();
        self.tty.write_all(ENTER.as_bytes())?;
        self.request_background_reports()
    }

    /// Makes the tints follow the terminal's background colour from now on. This method does not wait for the terminal.
    /// The screen is painted again whenever the terminal reports another colour.
    pub fn follow_background(&mut self) -> io::Result<()> {
        self.follows_background = self.palette.follows_terminal();
        self.request_background_reports()
    }

    fn request_background_reports(&mut self) -> io::Result<()> {
        if self.follows_background {
            self.write_sequence(REPORT_SWITCHES)?;
        }
        self.ask_for_background()
    }

    fn ask_for_background(&mut self) -> io::Result<()> {
        if self.follows_background {
            self.write_sequence(BACKGROUND_QUERY)?;
        }
        Ok(())
    }

    /// Restores the terminal, runs `borrower`, and then takes the terminal over again.
    pub async fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.keyboard.stop();
        restore(&self.tty);
        let outcome = borrower();
        self.take_over()?;
        // If the user pressed Ctrl+C in the other program, this process got the signal too. Wait for that signal to
        // arrive, and then discard it.
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        self.exit_signals = exit_signals()?;
        Ok(outcome)
    }

    pub fn set_title(&mut self, title: String) -> io::Result<()> {
        if title != self.title {
            self.write_sequence(&format!("\x1b]2;{}\x1b\\", one_line(&title)))?;
            self.title = title;
        }
        Ok(())
    }

    /// Sends an escape sequence that draws nothing. The caller must sanitize any untrusted text in the sequence.
    pub fn write_sequence(&mut self, sequence: &str) -> io::Result<()> {
        self.tty.write_all(sequence.as_bytes())
    }

    /// Waits for the next key, paste, click or resize. Returns `None` if the terminal has closed, or if a signal asked
    /// Friday to exit.
    pub async fn input(&mut self) -> Option<Event> {
        loop {
            let exit_signals = self.exit_signals.iter_mut().map(|signal| Box::pin(signal.recv()));
            let input = tokio::select! {
                biased;
                _ = futures::future::select_all(exit_signals) => return None,
                // A resize may have rewrapped the screen's contents even if the size ends up the same, so everything is
                // painted again.
                _ = self.resized.recv() => break,
                input = self.keyboard.next() => input,
            };
            match input {
                Input::Event(event) => {
                    // Not every terminal reports a switch between dark and light. The user usually makes that switch
                    // in another window, so ask again when they come back.
                    if event == Event::FocusGained {
                        self.ask_for_background().ok()?;
                    }
                    return Some(event);
                }
                Input::Closed => return None,
                Input::Background(report) => {
                    if !matches!(report, BackgroundReport::Colour(_)) {
                        self.ask_for_background().ok()?;
                    }
                    if self.palette.follow(report) {
                        break;
                    }
                }
            }
        }
        self.shown = Buffer::default();
        Some(Event::Resize(0, 0))
    }

    /// Draws one frame, and writes only the cells that changed. `render` fills the buffer, and returns the cursor's
    /// position.
    pub fn draw(&mut self, render: impl FnOnce(&mut Buffer) -> Option<Position>) -> io::Result<()> {
        let size = terminal::window_size().map(|size| (size.columns, size.rows)).ok();
        let (width, height) = size
            .filter(|(width, height)| *width > 0 && *height > 0)
            .unwrap_or((80, 24));
        let area = Rect::new(0, 0, width, height);
        let mut out = String::new();
        if self.shown.area != area {
            self.shown = Buffer::empty(area);
            self.spare = Buffer::empty(area);
            out.push_str("\x1b[0m\x1b[2J");
        }
        self.spare.reset();
        let cursor = render(&mut self.spare).filter(|cursor| area.contains(*cursor));
        paint::changes(&self.shown, &self.spare, self.palette, &mut out);
        std::mem::swap(&mut self.shown, &mut self.spare);
        if out.is_empty() && cursor == self.cursor {
            return Ok(());
        }
        self.cursor = cursor;
        self.write_frame(out)
    }

    /// Redraws only row `y`. For an animation, redrawing one row is much faster than redrawing the whole frame.
    pub fn draw_row(&mut self, y: u16, render: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let area = Rect {
            y,
            height: 1,
            ..self.shown.area
        };
        let start = usize::from(y) * usize::from(area.width);
        let Some(shown) = self.shown.content.get_mut(start..start + usize::from(area.width)) else {
            return Ok(());
        };
        let old = Buffer {
            area,
            content: shown.to_vec(),
        };
        let mut new = Buffer::empty(area);
        render(&mut new);
        shown.clone_from_slice(&new.content);
        let mut out = String::new();
        paint::changes(&old, &new, self.palette, &mut out);
        self.write_frame(out)
    }

    fn write_frame(&mut self, mut out: String) -> io::Result<()> {
        if let Some(Position { x, y }) = self.cursor {
            _ = write!(out, "\x1b[{};{}H\x1b[?25h", y + 1, x + 1);
        }
        self.tty.write_all(format!("{BEGIN_FRAME}{out}{END_FRAME}").as_bytes())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Stop reading first, because keys that are typed after the screen is restored belong to the shell.
        self.keyboard.stop();
        restore(&self.tty);
    }
}

fn exit_signals() -> io::Result<Vec<Signal>> {
    [
        SignalKind::hangup(),
        SignalKind::terminate(),
        SignalKind::interrupt(),
        SignalKind::quit(),
    ]
    .into_iter()
    .map(signal)
    .collect()
}

fn open_tty() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

/// Restores the terminal. Raw mode is turned off before the shell's screen reappears. Otherwise the user could press
/// Enter while still in raw mode, and the shell would not see the end of the line.
fn restore(mut tty: &File) {
    _ = terminal::disable_raw_mode();
    _ = tty.write_all(LEAVE.as_bytes());
}
