//! Runs `ssh` in the background, and waits until `friday proxy` greets.

use std::future::pending;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::error::{HostError, has_login_link};
use super::ssh::{Master, Ssh};
use crate::model::Host;
use crate::protocol::{PROXY_GREETING, wire};
use crate::util::session::Session;

/// Waiting is counted in ticks instead of being measured with a clock. So the time for which Friday is suspended does
/// not count.
pub const TICK: Duration = Duration::from_secs(1);
const GREETING_TICKS: u32 = 30;
const LOGIN_LINK_TICKS: u32 = 30 * 60;
/// How long a greeting may take before Friday suspects that a master connection is dead.
const MASTER_PATIENCE: Duration = Duration::from_millis(1500);
/// The most that a host may print before the greeting, on each of its two outputs.
const NOISE_LIMIT: usize = 256 << 10;

/// An `ssh` whose proxy has greeted with the right version.
pub struct SshProcess {
    pub host: Host,
    pub session: Session,
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub errors: ChildStderr,
    /// The error output that was read before the greeting.
    pub words: Vec<u8>,
}

impl SshProcess {
    /// Starts ssh. If ssh prints a login link and keeps waiting, this calls `on_login_link` once, and waits too.
    ///
    /// A master connection keeps running for minutes after its network has gone, and each ssh that uses it hangs. So if
    /// a master is running and the greeting is late, a second ssh tries a connection of its own.
    pub async fn start(ssh: &Ssh, on_login_link: impl FnMut(HostError)) -> Result<Self, HostError> {
        let mut sign_in = None;
        let without_master = async {
            sleep(MASTER_PATIENCE).await;
            if has_master(ssh).await {
                match Self::await_greeting(ssh, Master::Avoid, |login| sign_in = Some(login)).await {
                    Ok(process) => return process,
                    Err(error @ HostError::NeedsSignIn(_)) => sign_in = Some(error),
                    Err(_) => {}
                }
            }
            // The master may only be slow, so the first ssh decides when the attempt has failed.
            pending().await
        };
        let result = tokio::select! {
            result = Self::await_greeting(ssh, Master::Use, on_login_link) => result,
            process = without_master => Ok(process),
        };
        match (result, sign_in) {
            (Err(HostError::Unreachable(_)), Some(sign_in)) => Err(sign_in),
            (result, _) => result,
        }
    }

    async fn await_greeting(
        ssh: &Ssh,
        master: Master,
        mut on_login_link: impl FnMut(HostError),
    ) -> Result<Self, HostError> {
        let host = ssh.host();
        let mut process = Self::spawn(ssh, master)?;
        // `noise` is the standard output so far, such as a banner. `words` is the error output so far.
        let (mut noise, mut words) = (Vec::new(), Vec::new());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut waited = 0;
        let mut login = None;
        loop {
            tokio::select! {
                read = process.output.read_buf(&mut noise) => {
                    if !matches!(read, Ok(1..)) {
                        let error = process.explain_exit(words, &noise).await;
                        // Another attempt would only produce another link.
                        return Err(match error {
                            HostError::Unreachable(_) => login.unwrap_or(error),
                            _ => error,
                        });
                    }
                    match greeted_version(&noise) {
                        Some(version) if version == wire::version() => return Ok(Self { words, ..process }),
                        Some(version) => return Err(HostError::other_version(host, &version)),
                        None => {}
                    }
                }
                Ok(1..) = process.errors.read_buf(&mut words) => {}
                _ = ticks.tick() => {
                    let words = String::from_utf8_lossy(&words);
                    if login.is_none() && has_login_link(&words) {
                        on_login_link(login.insert(HostError::sign_in(host, &words)).clone());
                    }
                    waited += 1;
                    if waited > if login.is_some() { LOGIN_LINK_TICKS } else { GREETING_TICKS } {
                        return Err(login.unwrap_or_else(|| explain_timeout(host, &noise)));
                    }
                    // A start-up file of the host's shell may be waiting for a line. If ssh has ended, the next read
                    // reports that.
                    _ = process.input.write_all(b"\n").await;
                }
            }
            if noise.len().max(words.len()) > NOISE_LIMIT {
                return Err(HostError::misbehaved(
                    host,
                    "printed too much text before Friday started",
                ));
            }
        }
    }

    fn spawn(ssh: &Ssh, master: Master) -> Result<Self, HostError> {
        let host = ssh.host().clone();
        let mut command = Command::from(ssh.proxy(master));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut session = Session::spawn(command).map_err(|error| {
            HostError::Unusable(format!(
                "Cannot run `ssh` to reach {host}: {error}. Check that OpenSSH is installed on this machine."
            ))
        })?;
        Ok(Self {
            host,
            input: session.child.stdin.take().expect("stdin is piped"),
            output: session.child.stdout.take().expect("stdout is piped"),
            errors: session.child.stderr.take().expect("stderr is piped"),
            words: Vec::new(),
            session,
        })
    }

    async fn explain_exit(mut self, words: Vec<u8>, noise: &[u8]) -> HostError {
        drop(self.input);
        let status = timeout(5 * TICK, self.session.child.wait()).await;
        HostError::of_exit(
            &self.host,
            status.ok().and_then(|status| status.ok()?.code()),
            &last_words(self.errors, words).await,
            &String::from_utf8_lossy(noise),
        )
    }
}

async fn has_master(ssh: &Ssh) -> bool {
    let mut command = Command::from(ssh.check_master());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match Session::spawn(command) {
        Ok(mut session) => session.child.wait().await.is_ok_and(|status| status.success()),
        Err(_) => false,
    }
}

/// Returns the error output of an ssh that has failed. `words` is the part that has already been read.
pub async fn last_words(errors: ChildStderr, mut words: Vec<u8>) -> String {
    // The pipe may never close, because a master connection or a `ProxyCommand` can keep it open.
    let mut errors = errors.take(NOISE_LIMIT as u64);
    _ = timeout(TICK / 4, async {
        while let Ok(1..) = errors.read_buf(&mut words).await {}
    })
    .await;
    String::from_utf8_lossy(&words).into_owned()
}

/// Returns the version in the proxy's greeting, once the whole line has arrived. The proxy sends nothing after that
/// line until the client has answered.
fn greeted_version(output: &[u8]) -> Option<String> {
    let start = memchr::memmem::find(output, PROXY_GREETING.as_bytes())? + PROXY_GREETING.len();
    let length = memchr::memchr(b'\n', &output[start..])?;
    Some(String::from_utf8_lossy(&output[start..][..length]).trim().to_owned())
}

fn explain_timeout(host: &Host, noise: &[u8]) -> HostError {
    if noise.is_empty() {
        HostError::no_answer(host)
    } else {
        HostError::misbehaved(host, "printed other text, and did not start Friday")
    }
}
