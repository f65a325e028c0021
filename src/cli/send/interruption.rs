//! The events that end `friday send` early: `--timeout`, Ctrl+C, SIGTERM and SIGHUP.

use std::time::Duration;
use std::{fmt, io, mem, ptr, thread};

use anyhow::{Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::util::time::wait_until;

/// How long to wait for the background process to confirm that it has received a request to cancel.
pub const CONFIRMATION_WAIT: Duration = Duration::from_secs(3);
/// The longest time that `friday send` keeps running after a signal, even if it is blocked on writing to a full pipe.
const EXIT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Interruption {
    Timeout,
    Signal,
}

impl Interruption {
    /// Returns how long to wait for a cancelled turn to end.
    ///
    /// After a timeout, the wait is long enough for a slow agent to stop, because the calling script may use the
    /// project's files next. After Ctrl+C, the wait is short, because the user wants to return to the shell.
    pub fn wait_for_end(self) -> Duration {
        match self {
            Self::Timeout => Duration::from_secs(15),
            Self::Signal => CONFIRMATION_WAIT,
        }
    }
}

impl fmt::Display for Interruption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Timeout => "the --timeout limit was reached",
            Self::Signal => "the command was interrupted",
        })
    }
}

pub struct Interruptions {
    deadline: Option<Instant>,
    signal: watch::Receiver<Option<i32>>,
}

impl Interruptions {
    /// Starts the timer for `--timeout`, and installs the signal handlers.
    ///
    /// Signals after the first are ignored, because wrappers such as `timeout` and `npm` deliver one signal twice.
    pub fn watch(timeout: Option<Duration>) -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        // `nohup` starts a program with SIGHUP ignored, and a handler would undo that.
        if !is_ignored(SIGHUP) {
            signals.add_signal(SIGHUP)?;
        }
        let (sender, signal) = watch::channel(None);
        thread::spawn(move || {
            if let Some(number) = signals.forever().next() {
                sender.send_replace(Some(number));
                thread::sleep(EXIT_LIMIT);
                exit_by_signal(number);
            }
        });
        Ok(Self {
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            signal,
        })
    }

    /// Waits for a timeout or a signal. After the first timeout or signal, every call returns immediately.
    pub async fn wait(&self) -> Interruption {
        let mut signal = self.signal.clone();
        tokio::select! {
            biased;
            Ok(_) = signal.wait_for(Option::is_some) => Interruption::Signal,
            () = wait_until(self.deadline) => Interruption::Timeout,
        }
    }

    /// Runs `work`, and fails if a timeout or a signal arrives before `work` finishes. Use this function only for work
    /// that starts no turn, because it does not cancel a turn.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            cause = self.wait() => bail!("No reply came before {cause}."),
            result = work => result,
        }
    }

    /// Returns the number of the signal that was caught, if any.
    pub fn signal(&self) -> Option<i32> {
        *self.signal.borrow()
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: A `sigaction` of zeros is valid. Without a new action, the call only writes the current action to `current`.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends this process with the default action of the signal. A shell stops its loop or script only if the process was
/// ended by the signal, not if the process exited normally.
pub fn exit_by_signal(number: i32) {
    _ = emulate_default_handler(number);
}
