//! Reads keys and other input from the terminal. Crossterm's reader is not used, because it drops the sequence that
//! xterm and tmux send for Shift+Enter.

use std::fs::File;
use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::thread::JoinHandle;
use std::{io, thread};

use crossterm::event::{Event, KeyCode, KeyEventKind};
use filedescriptor::{POLLIN, poll, pollfd};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::palette::{BACKGROUND_ANSWER, BackgroundReport, Rgb, parse_background, parse_switch};
use crate::tui::typing::PASTE_LIMIT;
use crate::util::process::without_pipe_leaks;

const ESC: u8 = 0x1b;
const LONGEST_ANSWER: usize = 40;

pub enum Input {
    Event(Event),
    Background(BackgroundReport),
    /// The terminal has closed.
    Closed,
}

pub struct Keyboard {
    sender: UnboundedSender<Input>,
    events: UnboundedReceiver<Input>,
    /// The reading thread, and a pipe that ends the thread when it is closed.
    reader: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Keyboard {
    pub fn new() -> Self {
        let (sender, events) = unbounded_channel();
        Self {
            sender,
            events,
            reader: None,
        }
    }

    pub fn start(&mut self, tty: File) -> io::Result<()> {
        let (stopped, stop) = without_pipe_leaks(io::pipe)?;
        let sender = self.sender.clone();
        let thread = thread::spawn(move || {
            if let Err(error) = read(tty, &stopped, &sender) {
                tracing::debug!("Cannot read from the terminal any more: {error}");
                _ = sender.send(Input::Closed);
            }
        });
        self.reader = Some((stop, thread));
        Ok(())
    }

    /// Stops reading. After this returns, another program can read the keys.
    pub fn stop(&mut self) {
        if let Some((stop, thread)) = self.reader.take() {
            drop(stop);
            _ = thread.join();
        }
    }

    pub async fn next(&mut self) -> Input {
        self.events.recv().await.unwrap_or(Input::Closed)
    }
}

fn read(mut tty: File, stopped: &PipeReader, events: &UnboundedSender<Input>) -> io::Result<()> {
    let mut bytes = [0; 1024];
    let mut sequence = Vec::new();
    loop {
        let mut ready = [tty.as_raw_fd(), stopped.as_raw_fd()].map(|fd| pollfd {
            fd,
            events: POLLIN,
            revents: 0,
        });
        match poll(&mut ready, None) {
            Err(error) if is_interruption(&error) => continue,
            Err(error) => return Err(io::Error::other(error)),
            Ok(_) if ready[1].revents != 0 => return Ok(()),
            Ok(_) => {}
        }
        let count = tty.read(&mut bytes)?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let is_paste = looks_pasted(&bytes[..count]);
        for (index, byte) in bytes[..count].iter().enumerate() {
            sequence.push(*byte);
            // If a paste is over the size limit, keep only enough bytes to detect that it is too large, and to
            // recognise its end marker.
            if sequence.len() > PASTE_LIMIT + 64 {
                sequence.remove(PASTE_LIMIT + 32);
            }
            // An escape byte is either the Esc key or the start of a longer sequence. It counts as the start of a
            // sequence only if more bytes follow. If this read filled the buffer, more bytes are probably waiting.
            let more_follows = index + 1 < count || count == bytes.len();
            if sequence == [ESC, ESC] {
                sequence.pop();
                _ = events.send(Input::Event(Event::Key(KeyCode::Esc.into())));
            }
            if matches!(sequence[..], [ESC] | [ESC, b']']) && more_follows {
                continue;
            }
            if sequence.len() > 2 && sequence.starts_with(b"\x1b]") {
                if let Some(background) = take_answer(&mut sequence) {
                    _ = events.send(Input::Background(BackgroundReport::Colour(background)));
                }
                continue;
            }
            if let Some(report) = parse_switch(&sequence) {
                sequence.clear();
                _ = events.send(Input::Background(report));
                continue;
            }
            if let Some(mut event) = take_event(&mut sequence) {
                if let Event::Key(key) = &mut event
                    && key.code == KeyCode::Enter
                    && is_paste
                {
                    key.kind = KeyEventKind::Repeat;
                }
                _ = events.send(Input::Event(event));
            }
        }
    }
}

/// Returns true if a signal ended the wait, as resizing the window can. The library reports that as `Poll` on Linux, and
/// as `Io` on macOS.
fn is_interruption(error: &filedescriptor::Error) -> bool {
    use filedescriptor::Error::{Io, Poll};
    matches!(error, Poll(cause) | Io(cause) if cause.kind() == io::ErrorKind::Interrupted)
}

/// Returns true if the bytes of one read have text after a line break or a tab. Nobody types that fast, so the bytes
/// are probably a paste from a terminal that does not bracket pastes.
fn looks_pasted(bytes: &[u8]) -> bool {
    bytes
        .windows(2)
        .any(|pair| matches!(pair[0], b'\r' | b'\n' | b'\t') && !pair[1].is_ascii_control())
}

/// Parses the terminal's answer about its background colour. Like [`take_event`], it empties `sequence` unless more
/// bytes are needed.
fn take_answer(sequence: &mut Vec<u8>) -> Option<Rgb> {
    let may_be_it = sequence
        .iter()
        .zip(BACKGROUND_ANSWER)
        .all(|(byte, expected)| byte == expected);
    let has_ended = sequence.ends_with(b"\x07") || sequence.ends_with(b"\x1b\\");
    if may_be_it && !has_ended && sequence.len() < LONGEST_ANSWER {
        return None;
    }
    parse_background(&std::mem::take(sequence))
}

/// Parses `sequence` as an event. The sequence is emptied if it is complete or invalid, and kept if more bytes are
/// needed.
fn take_event(sequence: &mut Vec<u8>) -> Option<Event> {
    let parsed = terminput::Event::parse_from(as_kitty_key(sequence).as_ref().unwrap_or(sequence));
    if let Ok(None) = parsed {
        // The sequence is not complete yet.
        return None;
    }
    sequence.clear();
    // Ignore invalid sequences, and sequences that Friday does not use.
    let Ok(Some(event)) = parsed else { return None };
    // The conversion below drops the Hyper and Meta modifiers. Ignore such a shortcut, because it would otherwise type
    // its letter.
    if let terminput::Event::Key(key) = &event
        && key
            .modifiers
            .intersects(terminput::KeyModifiers::HYPER | terminput::KeyModifiers::META)
    {
        return None;
    }
    match terminput_crossterm::to_crossterm(event).ok()? {
        Event::Key(key) if key.kind == KeyEventKind::Release => None,
        Event::Key(key) => Some(Event::Key(super::layouts::as_latin(key))),
        event => Some(event),
    }
}

/// Converts xterm's `ESC [ 27 ; modifiers ; key ~` to kitty's `ESC [ key ; modifiers u`, which means the same.
fn as_kitty_key(sequence: &[u8]) -> Option<Vec<u8>> {
    let numbers = str::from_utf8(sequence.strip_prefix(b"\x1b[27;")?.strip_suffix(b"~")?).ok()?;
    let (modifiers, key) = numbers.split_once(';')?;
    Some(format!("\x1b[{key};{modifiers}u").into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_not_taken_for_a_closed_terminal_on_linux_or_macos() {
        for error in [filedescriptor::Error::Poll, filedescriptor::Error::Io] {
            assert!(is_interruption(&error(io::Error::from_raw_os_error(libc::EINTR))));
            assert!(!is_interruption(&error(io::Error::from_raw_os_error(libc::EBADF))));
        }
    }
}
