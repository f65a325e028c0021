//! Connects `friday send` to another machine, and connects it again if the link ends.

use std::cell::Cell;
use std::io;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::cli::hosts::connect_unattended;
use crate::cli::output::{ExitStatus, eprint_line};
use crate::client::Connection;
use crate::client::remote::{self, HostConnection, HostError, HostLookups, STEADY, Ssh};
use crate::model::{Host, Project};
use crate::protocol::{FindOutcome, Greeting, Lookup, LookupResult, RemoteClient};
use crate::util::process::off_thread;

/// After a link has ended, no new attempt starts later than this.
const RECONNECT_LIMIT: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A link that ends before [`STEADY`] is brief. Several brief links in a row mean that another link would not help.
const MAX_BRIEF_LINKS: u32 = 5;

pub struct HostRoute {
    ssh: Ssh,
    client: RemoteClient,
    linked_at: Cell<Instant>,
    brief_links: Cell<u32>,
}

/// The first link to a host.
pub struct FirstLink {
    pub connection: Connection,
    pub greeting: Greeting,
    lookups: HostLookups,
}

impl HostRoute {
    pub fn new(ssh: Ssh, client: RemoteClient) -> Self {
        Self {
            ssh,
            client,
            linked_at: Cell::new(Instant::now()),
            brief_links: Cell::new(0),
        }
    }

    pub fn name(&self) -> &Host {
        self.ssh.host()
    }

    /// Connects without trying again, because nothing has been sent yet.
    pub async fn connect(&self) -> Result<FirstLink> {
        let link = self.open().await?;
        let (connection, greeting) = Connection::start(link.channel).await?;
        Ok(FirstLink {
            connection,
            greeting,
            lookups: link.lookups,
        })
    }

    /// Returns the host's project that matches `query`. If no project or several projects match, prints an explanation
    /// and returns `Ok(Err(exit_status))`.
    pub async fn choose(&self, link: &FirstLink, query: String) -> Result<Result<Project, ExitStatus>> {
        let found = link.lookups.look_up(Lookup::Find { query }).await;
        let (problem, status) = match found.map_err(|problem| anyhow!(problem))? {
            LookupResult::Find(FindOutcome::Match(project)) => return Ok(Ok(project)),
            LookupResult::Find(FindOutcome::Candidates(list)) => (list, ExitStatus::Candidates),
            LookupResult::Find(FindOutcome::Usage(usage)) => (usage, ExitStatus::Usage),
            LookupResult::Find(FindOutcome::NotFound(problem)) | LookupResult::Failed(problem) => {
                (problem, ExitStatus::Failed)
            }
            _ => bail!("{} answered another question. Check Friday on that host.", self.name()),
        };
        eprint_line(&format!("{}: {problem}", self.name()));
        Ok(Err(status))
    }

    /// Gives the connection a new link, after the last link has ended.
    pub async fn reconnect(&self, connection: &mut Connection) -> Result<()> {
        let host = self.name();
        let link = self.open_again().await.map_err(|error| {
            anyhow!(
                "{error:#}\nIf {host} has received the prompt, its turn goes on there. Run `friday` to see the \
                 conversation before you send the prompt again."
            )
        })?;
        connection.attach(link.channel);
        Ok(())
    }

    async fn open_again(&self) -> Result<HostConnection> {
        let host = self.name();
        let was_brief = self.linked_at.get().elapsed() < STEADY;
        self.brief_links
            .set(if was_brief { self.brief_links.get() + 1 } else { 0 });
        ensure!(
            self.brief_links.get() < MAX_BRIEF_LINKS,
            "The connection to {host} keeps ending. Check the network, and Friday on {host}."
        );
        eprint_line(&format!("Lost the connection to {host}. Friday is connecting again."));
        let deadline = Instant::now() + RECONNECT_LIMIT;
        let mut pause = Duration::from_millis(250);
        loop {
            match self.open().await {
                Err(HostError::Unreachable(_)) if Instant::now() + pause < deadline => sleep(pause).await,
                opened => return Ok(opened?),
            }
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    /// Opens a link. If ssh needs a person, and the command runs in a terminal, offers to sign in.
    async fn open(&self) -> Result<HostConnection, HostError> {
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
        let opened = if is_attended {
            self.open_attended().await
        } else {
            connect_unattended(&self.ssh, &self.client).await
        };
        self.linked_at.set(Instant::now());
        opened
    }

    async fn open_attended(&self) -> Result<HostConnection, HostError> {
        match remote::connect(&self.ssh, &self.client, eprint_line).await {
            Err(HostError::NeedsSignIn(problem)) => eprint_line(&format!("{problem}\nSign in now? [Y/n]")),
            opened => return opened,
        }
        let signed_in = self.sign_in().await;
        signed_in.map_err(|error| HostError::NeedsSignIn(format!("{error:#}")))?;
        remote::connect(&self.ssh, &self.client, eprint_line).await
    }

    async fn sign_in(&self) -> Result<()> {
        let answer = off_thread(|| io::stdin().lines().next().transpose()).await??;
        let agrees = answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"));
        let mut ssh = Command::from(self.ssh.sign_in());
        ensure!(
            agrees
                && ssh
                    .kill_on_drop(true)
                    .status()
                    .await
                    .context("Cannot run ssh")?
                    .success(),
            "You are not signed in to {}.",
            self.name()
        );
        Ok(())
    }
}
