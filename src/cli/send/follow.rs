//! Following one turn, and printing its answer as it comes.

use crate::model::ConversationId;
use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::PageRange;
use crate::model::ProjectId;
use crate::model::PromptSource;
use crate::model::Seq;
use crate::model::Tab;
use crate::util::text::sanitize;
use std::collections::HashMap;
use std::io;
use std::io::Write;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;

use crate::cli::Status;
use crate::cli::remark;
use crate::ipc::Connection;
use crate::protocol::Event;
use crate::protocol::LaunchMode;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::protocol::Snapshot;

const CORE_GONE: &str =
    "The core went away before the turn ended. What it had accepted is kept: open `friday` to see it.";

pub struct Session {
    connection: Connection,
    tabs: HashMap<ProjectId, Tab>,
    is_supervised: bool,
    /// Each conversation's newest entry before anything was asked.
    starts: HashMap<ConversationId, Seq>,
    asked: u64,
}

impl Session {
    pub fn new(connection: Connection, snapshot: Snapshot) -> Self {
        Self {
            connection,
            is_supervised: snapshot.lifetime == LaunchMode::Supervised,
            starts: snapshot.tabs.iter().map(|tab| (tab.conversation, tab.last)).collect(),
            tabs: by_project(&snapshot.tabs),
            asked: 0,
        }
    }

    pub async fn ask(&mut self, request: Request) -> Result<Reply> {
        self.asked += 1;
        self.connection.send(self.asked, request);
        loop {
            if let Event::Reply { request, reply } = self.event().await?
                && request == self.asked
            {
                return Ok(reply);
            }
        }
    }

    /// Waits for the core to go, and returns whether a service manager decides what happens next.
    pub async fn ended(mut self) -> bool {
        while self.event().await.is_ok() {}
        self.is_supervised
    }

    async fn event(&mut self) -> Result<Event> {
        let event = self.connection.event().await.context(CORE_GONE)?;
        match &event {
            Event::Snapshot(snapshot) => self.tabs = by_project(&snapshot.tabs),
            Event::Tab(tab) => _ = self.tabs.insert(tab.project.id.clone(), (**tab).clone()),
            Event::Closed { project, .. } => _ = self.tabs.remove(project),
            Event::Notice { text, .. } => remark(text),
            _ => {}
        }
        Ok(event)
    }

    pub async fn follow(&mut self, project: &ProjectId, cause: PromptSource) -> Result<Status> {
        let conversation = self.tabs.get(project).context("The project was closed.")?.conversation;
        let first = self.starts.get(&conversation).map_or(1, |last| last + 1);
        let mut turn = Turn { cause, seq: first - 1, phase: Phase::Queued, printed: None, needs_newline: false };
        // Live events count only while there is no gap between them and what was read.
        let (mut is_live, mut told_of_wait) = (false, false);
        self.connection.send(0, Request::Watch { project: project.clone(), range: PageRange::From(first) });
        loop {
            match self.event().await? {
                Event::Snapshot(_) => {
                    is_live = false;
                    self.connection
                        .send(0, Request::Watch { project: project.clone(), range: PageRange::From(turn.seq) });
                }
                Event::Page(page) if page.conversation == conversation => {
                    page.entries.iter().try_for_each(|entry| turn.see(entry))?;
                    is_live = turn.seq >= page.last;
                    if !is_live {
                        self.connection.send(0, Request::Read { conversation, range: PageRange::From(turn.seq + 1) });
                    }
                }
                Event::Entry { conversation: of, entry } if is_live && of == conversation => turn.see(&entry)?,
                Event::Append { seq, text, .. } if is_live && seq == turn.seq => turn.print(&text)?,
                _ => {}
            }
            if let Phase::Ended(status) = turn.phase {
                return Ok(status);
            }
            let tab = self.tabs.get(project).filter(|tab| tab.conversation == conversation);
            let tab = tab.context("The conversation was closed before the turn ended.")?;
            if is_live && turn.phase == Phase::Queued {
                check_still_due(tab, cause)?;
            }
            if tab.state == ConversationState::Waiting && !std::mem::replace(&mut told_of_wait, true) {
                remark("The agent is waiting for an answer. Give it in `friday`.");
            }
        }
    }
}

fn by_project(tabs: &[Tab]) -> HashMap<ProjectId, Tab> {
    tabs.iter().map(|tab| (tab.project.id.clone(), tab.clone())).collect()
}

/// Fails when a turn that has not begun never will by itself.
fn check_still_due(tab: &Tab, cause: PromptSource) -> Result<()> {
    let why = tab
        .remark
        .as_deref()
        .filter(|_| tab.state == ConversationState::Failed)
        .map(|why| format!("{why}\n"))
        .unwrap_or_default();
    match cause {
        PromptSource::Priming if !tab.state.is_busy() => bail!("{why}The agent has not read the project's rules yet."),
        PromptSource::Priming | PromptSource::Elsewhere => Ok(()),
        PromptSource::User(id) => match tab.queue.iter().find(|queued| queued.id == id) {
            Some(queued) if queued.held => {
                bail!("{why}The prompt is held in the queue. /queue run sends it; /queue drop discards it.")
            }
            Some(_) => Ok(()),
            None => bail!("The prompt was taken out of the queue."),
        },
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Queued,
    Running,
    Ended(Status),
}

struct Turn {
    cause: PromptSource,
    phase: Phase,
    /// The newest entry seen, and for an answer of this turn, how many of its bytes are out.
    seq: Seq,
    printed: Option<usize>,
    needs_newline: bool,
}

impl Turn {
    fn see(&mut self, entry: &Entry) -> io::Result<()> {
        if entry.seq == self.seq {
            return self.print(self.printed.and_then(|done| entry.text.get(done..)).unwrap_or_default());
        }
        if entry.seq < self.seq {
            return Ok(());
        }
        (self.seq, self.printed) = (entry.seq, None);
        if std::mem::take(&mut self.needs_newline) {
            writeln!(io::stdout())?;
        }
        match (&entry.kind, self.phase) {
            (EntryKind::Prompt { cause, .. }, Phase::Queued) if *cause == self.cause => self.phase = Phase::Running,
            (EntryKind::Answer, Phase::Running) => {
                self.printed = Some(0);
                self.print(&entry.text)?;
            }
            (EntryKind::Notice(_) | EntryKind::Decision(_), Phase::Running) => remark(&entry.text),
            (EntryKind::End(Ending::Done), Phase::Running) => self.phase = Phase::Ended(Status::Done),
            (EntryKind::End(_), Phase::Running) => {
                remark(&entry.text);
                self.phase = Phase::Ended(Status::Failed);
            }
            _ => {}
        }
        Ok(())
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        let Some(printed) = self.printed.as_mut().filter(|_| !text.is_empty()) else { return Ok(()) };
        *printed += text.len();
        self.needs_newline = !text.ends_with('\n');
        let mut out = io::stdout();
        // A chunk can end between the two halves of a Windows line end.
        out.write_all(sanitize(text.strip_suffix('\r').unwrap_or(text)).as_bytes())?;
        out.flush()
    }
}
