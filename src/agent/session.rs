//! One agent's life: open the session, carry out orders, and report until it is stopped.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::attach::Attacher;
use super::connection::{self, Connection, Failure, Inbox};
use super::process::Tail;
use super::{Launch, Order, PastSession, Report, translate};
use crate::protocol::{Level, Setting};

const SLOW_START: Duration = Duration::from_secs(4);
pub(super) const START_LIMIT: Duration = Duration::from_secs(60);
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(30);
/// For an agent to honour a cancel, or to change a setting.
const PATIENCE: Duration = Duration::from_secs(10);
/// The modes in which agents ask before they edit: Claude's and Gemini's, Goose's, Codex's.
const ASKING_MODES: [&str; 3] = ["default", "approve", "read-only"];

/// Runs an agent until it fails or `stop` is cancelled, and returns once its process has ended.
/// Nothing is reported after `stop`, so a replaced agent cannot touch its successor's conversation.
pub async fn run(
    launch: Launch,
    orders: mpsc::UnboundedReceiver<Order>,
    stop: CancellationToken,
    deliver: impl Fn(Report),
) {
    let deliver = |report| {
        if !stop.is_cancelled() {
            deliver(report);
        }
    };
    let (mut process, pipes, downloads) = match connection::spawn(&launch) {
        Ok(spawned) => spawned,
        Err(reason) => return deliver(Report::Failed(reason)),
    };
    let (sender, mut reports) = mpsc::channel(256);
    let (inbox, tail) = (Inbox::new(sender), process.tail.clone());
    let heard = RefCell::new(Instant::now());
    let result = {
        let mut talk = pin!(connection::converse(&mut process, pipes, inbox.clone(), async |connection| {
            let opening = Session::open(&connection, &inbox, &launch);
            let session = tokio::select! {
                session = opening => session?,
                failure = start_watch(&inbox, &tail, downloads) => return Err(failure),
                () = stop.cancelled() => return Ok(()),
            };
            session.serve(orders, &stop, &heard).await
        }));
        // An agent that has stopped reading would block the last words for ever.
        let mut overdue = pin!(async {
            stop.cancelled().await;
            sleep(Duration::from_millis(500)).await;
        });
        let mut batch = Vec::new();
        loop {
            tokio::select! {
                result = &mut talk => break result,
                () = &mut overdue => break Ok(()),
                _ = reports.recv_many(&mut batch, 256) => {
                    heard.replace(Instant::now());
                    batch.drain(..).for_each(&deliver);
                }
            }
        }
    };
    std::iter::from_fn(|| reports.try_recv().ok()).for_each(&deliver);
    if let Err(reason) = result {
        tracing::warn!(project = ?launch.project, reason, "an agent failed");
        deliver(Report::Failed(reason));
    }
    process.end().await;
}

/// Says when a start is slow, and gives up on one that hangs.
async fn start_watch(inbox: &Inbox, tail: &Tail, downloads: bool) -> Failure {
    let (limit, remark) = match downloads {
        true => (DOWNLOAD_LIMIT, "Fetching the agent with npx; the first time takes a while."),
        false => (START_LIMIT, "The agent has not answered yet. Check that its command speaks ACP."),
    };
    sleep(SLOW_START).await;
    inbox.report(Report::Slow(format!("{remark}{}", tail.postscript()))).await;
    sleep(limit - SLOW_START).await;
    let (seconds, printed) = (limit.as_secs(), tail.postscript());
    Failure::Other(format!("The agent did not start in {seconds} seconds. Check that its command speaks ACP.{printed}"))
}

struct Session<'a> {
    connection: &'a Connection,
    inbox: &'a Inbox,
    id: acp::SessionId,
    attacher: Attacher,
    modes: RefCell<Option<acp::SessionModeState>>,
    options: RefCell<Vec<acp::SessionConfigOption>>,
}

type Offered = (Option<acp::SessionModeState>, Option<Vec<acp::SessionConfigOption>>);

impl<'a> Session<'a> {
    async fn open(connection: &'a Connection, inbox: &'a Inbox, launch: &Launch) -> Result<Self, Failure> {
        let agent = connection::initialize(connection).await?;
        let restored = match &launch.resume {
            Some(id) => restore(connection, inbox, &agent.agent_capabilities, id, launch).await?,
            None => None,
        };
        let resumed = restored.is_some();
        let (id, (modes, options)) = match restored {
            Some(restored) => restored,
            None => {
                let new = connection.send_request(acp::NewSessionRequest::new(&launch.project)).block_task().await?;
                (new.session_id, (new.modes, new.config_options))
            }
        };
        let accepts = agent.agent_capabilities.prompt_capabilities;
        let attacher = Attacher { project: launch.project.clone(), uploads: launch.uploads.clone(), accepts };
        let session =
            Self { connection, inbox, id, attacher, modes: modes.into(), options: options.unwrap_or_default().into() };
        session.apply(launch).await?;
        inbox.report(Report::Settings(session.settings())).await;
        inbox.report(Report::Ready { session: session.id.to_string(), resumed }).await;
        Ok(session)
    }

    fn settings(&self) -> Vec<Setting> {
        translate::settings(&self.options.borrow(), self.modes.borrow().as_ref())
    }

    fn setting(&self, key: &str) -> Option<Setting> {
        self.settings().into_iter().find(|setting| setting.key == key)
    }

    /// Sets the user's choices: the model first, since it decides what else is offered, and the mode last.
    async fn apply(&self, launch: &Launch) -> Result<(), Failure> {
        let mut choices: Vec<_> = launch.choices.iter().filter(|(key, _)| *key != Setting::MODE).collect();
        choices.sort_by_key(|(key, _)| *key != Setting::MODEL);
        for (key, value) in choices {
            let differs = self.setting(key).is_some_and(|setting| setting.offers(value) && setting.current != *value);
            if differs && let Err(Failure::Other(reason)) = self.set(key, value).await {
                self.inbox
                    .report(Report::Notice(Level::Warning, format!("Cannot set {key} to {value}. {reason}")))
                    .await;
            }
        }
        let Some(modes) = self.setting(Setting::MODE) else { return Ok(()) };
        let chosen = launch.choices.get(Setting::MODE).map(String::as_str);
        if let Some(mode) = chosen.filter(|mode| !modes.offers(mode)) {
            let warning = format!("This agent has no mode \"{mode}\". /mode lists the ones it has.");
            self.inbox.report(Report::Notice(Level::Warning, warning)).await;
        }
        // Failing here fails the start: the agent's own default may edit without asking.
        match chosen.into_iter().chain(ASKING_MODES).find(|mode| modes.offers(mode)) {
            Some(mode) => self.set(Setting::MODE, mode).await,
            None => Ok(()),
        }
    }

    async fn set(&self, key: &str, value: &str) -> Result<(), Failure> {
        let option =
            self.options.borrow().iter().find(|option| translate::key(option) == key).map(|option| option.id.clone());
        if option.is_none() && key == Setting::MODE {
            let request = acp::SetSessionModeRequest::new(self.id.clone(), value.to_owned());
            self.connection.send_request(request).block_task().await?;
            if let Some(modes) = self.modes.borrow_mut().as_mut() {
                modes.current_mode_id = value.to_owned().into();
            }
        } else {
            let option = option.unwrap_or_else(|| key.to_owned().into());
            let request = acp::SetSessionConfigOptionRequest::new(self.id.clone(), option, value);
            self.options.replace(self.connection.send_request(request).block_task().await?.config_options);
        }
        Ok(())
    }

    async fn serve(
        &self,
        mut orders: mpsc::UnboundedReceiver<Order>,
        stop: &CancellationToken,
        heard: &RefCell<Instant>,
    ) -> Result<(), Failure> {
        let mut turn = FuturesUnordered::new();
        let mut errands = FuturesUnordered::new();
        let mut cancelled_at = None;
        let cancel = || self.connection.send_notification(acp::CancelNotification::new(self.id.clone()));
        loop {
            let deadline = cancelled_at.map_or(*heard.borrow() + SILENCE, |at| at + PATIENCE);
            tokio::select! {
                biased;
                () = stop.cancelled() => return if turn.is_empty() { Ok(()) } else { Ok(cancel()?) },
                Some(ended) = turn.next() => {
                    cancelled_at = None;
                    self.inbox.report(ended?).await;
                }
                Some(()) = errands.next() => {}
                Some(order) = orders.recv() => {
                    heard.replace(Instant::now());
                    match order {
                        Order::Prompt(text) => {
                            let (blocks, remarks) = self.attacher.blocks(text).await;
                            if !remarks.is_empty() {
                                self.inbox.report(Report::Notice(Level::Info, remarks.join("\n"))).await;
                            }
                            turn.push(self.prompt(blocks));
                        }
                        Order::Cancel if turn.is_empty() => {}
                        Order::Cancel => {
                            cancel()?;
                            cancelled_at = Some(Instant::now());
                        }
                        Order::Answer(id, answer) => self.inbox.answer(id, answer),
                        Order::Set { key, value, done } => {
                            errands.push(async move { _ = done.send(self.change(&key, &value).await) }.boxed_local());
                        }
                        Order::ListSessions(done) => errands.push(async { _ = done.send(self.past_sessions().await) }.boxed_local()),
                    }
                }
                () = self.connection.incoming_closed() => return Err(Failure::Gone),
                () = sleep_until(deadline), if !turn.is_empty() => {
                    if cancelled_at.is_some() {
                        let reason = "The agent ignored the cancel, so it was stopped. The next prompt restarts it.";
                        return Err(Failure::Other(reason.to_owned()));
                    }
                    let was_silent = heard.borrow().elapsed() >= SILENCE;
                    if was_silent {
                        heard.replace(Instant::now());
                    }
                    if was_silent && !self.inbox.is_asking() {
                        let remark = "The agent has been silent for a while: a long command, or no answer from its model.";
                        self.inbox.report(Report::Slow(remark.to_owned())).await;
                    }
                }
            }
        }
    }

    /// Any error fails the agent, since some leave a session broken until it is resumed.
    async fn prompt(&self, blocks: Vec<acp::ContentBlock>) -> Result<Report, Failure> {
        let request = acp::PromptRequest::new(self.id.clone(), blocks);
        let response = self.connection.send_request(request).block_task().await?;
        Ok(Report::TurnEnded(translate::stop(response.stop_reason)))
    }

    /// The first page of the agent's sessions in this folder. None, where it does not list them.
    async fn past_sessions(&self) -> Vec<PastSession> {
        let request = acp::ListSessionsRequest::new().cwd(self.attacher.project.clone());
        let listed =
            self.connection.send_request(request).block_task().await.map(|list| list.sessions).unwrap_or_default();
        // A session must never move to another folder.
        let here =
            listed.into_iter().filter(|session| session.cwd == self.attacher.project && session.session_id != self.id);
        here.map(translate::past_session).collect()
    }

    async fn change(&self, key: &str, value: &str) -> Result<(), String> {
        match timeout(PATIENCE, self.set(key, value)).await {
            Ok(Ok(())) => {
                self.inbox.report(Report::Settings(self.settings())).await;
                Ok(())
            }
            Ok(Err(Failure::Other(reason))) => Err(reason),
            _ => Err("The agent did not take the change. Try again.".to_owned()),
        }
    }
}

/// Tries to resume, then to load. `None` means that the agent has forgotten the session.
async fn restore(
    connection: &Connection,
    inbox: &Inbox,
    can: &acp::AgentCapabilities,
    id: &str,
    launch: &Launch,
) -> Result<Option<(acp::SessionId, Offered)>, Failure> {
    let id = acp::SessionId::new(id);
    let tolerate = |error| match Failure::from(error) {
        Failure::Other(_) => Ok(()),
        failure => Err(failure),
    };
    if can.session_capabilities.resume.is_some() && !(launch.wants_history && can.load_session) {
        match connection.send_request(acp::ResumeSessionRequest::new(id.clone(), &launch.project)).block_task().await {
            Ok(resumed) => return Ok(Some((id, (resumed.modes, resumed.config_options)))),
            Err(error) => tolerate(error)?,
        }
    }
    if can.load_session {
        inbox.muted.store(!launch.wants_history, Ordering::Relaxed);
        let loaded =
            connection.send_request(acp::LoadSessionRequest::new(id.clone(), &launch.project)).block_task().await;
        inbox.muted.store(false, Ordering::Relaxed);
        match loaded {
            Ok(loaded) => return Ok(Some((id, (loaded.modes, loaded.config_options)))),
            Err(error) => tolerate(error)?,
        }
    }
    Ok(None)
}
