//! The screen: taking it over, painting it, and giving it back.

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
use super::palette::{BACKGROUND_QUERY, Palette};
use crate::config::Theme;
use crate::util::panic::exit_on_panic;
use crate::util::text::one_line;

/// The alternate screen, no wrapping, bracketed paste, focus reports, the mouse without idle
/// motion, keys told apart (Shift+Enter) in kitty's way and in xterm's, which tmux knows, and the old title saved.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?1002h\x1b[?1006h\x1b[>4;1m\x1b[>1u\x1b[22;2t";
const LEAVE: &str =
    "\x1b[23;2t\x1b[<u\x1b[>4m\x1b[?1006l\x1b[?1002l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h\x1b[?1049l";
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";

/// Restores the terminal when dropped, and on a panic.
pub struct Screen {
    tty: File,
    keyboard: Keyboard,
    resized: Signal,
    exit_signals: Vec<Signal>,
    /// What the terminal shows now.
    shown: Buffer,
    spare: Buffer,
    cursor: Option<Position>,
    title: String,
    palette: Palette,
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
        };
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.keyboard.start(self.tty.try_clone()?)?;
        self.shown = Buffer::default();
        self.title.clear();
        self.tty.write_all(ENTER.as_bytes())
    }

    /// Nothing waits for the answer: the screen is painted again when it comes.
    pub fn ask_for_background(&mut self) -> io::Result<()> {
        if self.palette.needs_background() {
            self.write_sequence(BACKGROUND_QUERY)?;
        }
        Ok(())
    }

    /// Gives the terminal back for as long as `borrower` runs.
    pub async fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.keyboard.stop();
        restore(&self.tty);
        let outcome = borrower();
        self.take_over()?;
        // A Ctrl+C meant for the borrower reached this process too; it is delivered here, and forgotten.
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

    /// Sends a sequence that shows nothing. Any outside text in it must be sanitized already.
    pub fn write_sequence(&mut self, sequence: &str) -> io::Result<()> {
        self.tty.write_all(sequence.as_bytes())
    }

    /// The next key, paste, click or resize. `None` when the terminal has gone, or a signal says to leave.
    pub async fn input(&mut self) -> Option<Event> {
        let exit_signals = self.exit_signals.iter_mut().map(|signal| Box::pin(signal.recv()));
        let input = tokio::select! {
            biased;
            _ = futures::future::select_all(exit_signals) => return None,
            _ = self.resized.recv() => None,
            input = self.keyboard.next() => Some(input),
        };
        match input {
            Some(Input::Event(event)) => return Some(event),
            Some(Input::Closed) => return None,
            Some(Input::Background(background)) => self.palette.background = Some(background),
            // The terminal may have reflowed what it showed, even if it ends at the same size.
            None => {}
        }
        self.shown = Buffer::default();
        Some(Event::Resize(0, 0))
    }

    /// Writes only the cells that changed, as one frame. `render` says where the cursor goes.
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

    /// Draws one row anew and leaves the rest, which costs an animation far less than a whole frame.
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
        // First, since keys typed at the old screen are the shell's.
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

/// Line editing is back before the old screen is, since an Enter typed without it ends no line.
fn restore(mut tty: &File) {
    _ = terminal::disable_raw_mode();
    _ = tty.write_all(LEAVE.as_bytes());
}
