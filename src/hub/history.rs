//! `/resume` and `/search`.

use crate::model::AgentRequest;
use crate::model::ConversationId;
use crate::model::Origin;
use crate::model::PastSession;
use crate::model::ProjectId;
use crate::model::SearchPosition;
use crate::model::SessionRef;
use crate::model::entry_as_markdown;
use crate::util::text::excerpt;
use crate::util::text::head_and_tail;
use crate::util::text::pluralize;
use crate::util::text::unquote;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Core;
use super::Hub;
use super::IN_TURN;
use super::clients::Asker;
use super::off_thread;
use crate::conversation::Conversation;
use crate::protocol::Choice;
use crate::protocol::Document;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::Purpose;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::store;
use crate::store::Database;
use crate::store::history::Earlier;
use crate::store::history::Hit;
use crate::store::history::MAX_HITS;

/// How long `/resume` waits for the agent's own list before it shows only Friday's.
const AGENT_PATIENCE: Duration = Duration::from_secs(8);

impl Hub {
    /// Reads on a connection of its own, so that a slow read holds up nobody.
    pub(super) async fn read_aside<T: Default + Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> store::Answer<T> + Send + 'static,
    ) -> Result<T> {
        let (store, database) = (self.core().store.clone(), self.core().paths.database());
        off_thread(move || {
            // A full disk must not stop reading.
            _ = store.commit([]);
            store::peek(&database, read)
        })
        .await?
    }

    pub(super) async fn resume(&self, asker: &Asker, project: &ProjectId, number: &str) -> Result<Reply> {
        let reopen = |it: Earlier| {
            Choice::new(excerpt(&it.title, 60), it.date, Request::Reopen { conversation: it.id, at: None })
        };
        let mut choices: Vec<_> = self.core().earlier(project)?.into_iter().map(reopen).collect();
        if pick(&choices, number).is_err() {
            let sessions =
                timeout(AGENT_PATIENCE, self.agents_sessions(asker, project)).await.ok().flatten().unwrap_or_default();
            let known = self.core().store.read(|db| db.known_sessions(project))?;
            choices.extend(sessions.into_iter().filter(|session| !known.contains(&session.id)).map(
                |PastSession { id, title, date }| {
                    let adopt = Request::Adopt { project: project.clone(), session: id, title: title.clone() };
                    Choice::new(excerpt(&title, 60), format!("{date}, the agent's own"), adopt)
                },
            ));
        }
        match pick(&choices, number).and_then(|choice| choice.request.clone().context(GONE)) {
            _ if choices.is_empty() => Ok(Reply::done("This project has no earlier conversation.")),
            _ if number.is_empty() => {
                let numbered = |(choice, number): (Choice, usize)| Choice {
                    label: format!("{number}. {}", choice.label),
                    ..choice
                };
                Ok(Reply::menu(
                    "Earlier conversations",
                    MenuKind::List,
                    choices.into_iter().zip(1..).map(numbered).collect(),
                ))
            }
            request => Box::pin(super::requests::handle(self, asker, request?)).await,
        }
    }

    async fn agents_sessions(&self, asker: &Asker, project: &ProjectId) -> Option<Vec<PastSession>> {
        self.ready_agent(project, asker).await.ok()?;
        let (done, sessions) = oneshot::channel();
        self.core().find_tab(project)?.agent.as_ref()?.tell(AgentRequest::ListSessions(done));
        sessions.await.ok()
    }

    pub(super) async fn search(&self, text: &str) -> Result<Reply> {
        let text = unquote(text).to_owned();
        ensure!(!text.is_empty(), "Usage: /search <text>");
        ensure!(text.len() <= 1000, "That is too long to search for. Give a few words.");
        let query = text.clone();
        let hits = self.read_aside(move |db| db.search(&query)).await?;
        ensure!(!hits.is_empty(), "Nothing found for \"{text}\"");
        let word = text.split_whitespace().next().unwrap_or_default();
        let choice = |Hit { project, conversation, seq, date, excerpt }| {
            let reopen = Request::Reopen { conversation, at: Some(SearchPosition { seq, word: word.to_owned() }) };
            Choice::new(format!("{}: {excerpt}", self.known_project(&project).name()), date, reopen)
        };
        let found =
            if hits.len() == MAX_HITS { format!("The newest {MAX_HITS} hits") } else { pluralize(hits.len(), "hit") };
        Ok(Reply::menu(format!("{found} for \"{text}\""), MenuKind::List, hits.into_iter().map(choice).collect()))
    }
}

pub(super) const GONE: &str = "That conversation has been deleted.";

/// From a script, only `/project` and `/worktree` change the active project.
fn purpose(asker: &Asker) -> Purpose {
    if asker.hello.origin == Origin::Script { Purpose::Visit } else { Purpose::Switch }
}

fn pick<'a, T>(listed: &'a [T], number: &str) -> Result<&'a T> {
    let chosen = number.parse::<usize>().ok().and_then(|number| listed.get(number.checked_sub(1)?));
    chosen.with_context(|| format!("There is no conversation {number}. /resume lists them."))
}

impl Core {
    /// The project's conversations other than its current one.
    fn earlier(&self, project: &ProjectId) -> Result<Vec<Earlier>> {
        let current = self.find_tab(project).map(|open| open.conversation.id);
        let mut earlier = self.store.read(|db| db.earlier(project))?;
        earlier.retain(|earlier| Some(earlier.id) != current);
        Ok(earlier)
    }

    /// The current conversation, or the one with that number in `/resume`.
    pub(super) fn numbered_conversation(&self, project: &ProjectId, number: &str) -> Result<ConversationId> {
        match number {
            "" => Ok(self.tab(project)?.conversation.id),
            _ => Ok(pick(&self.earlier(project)?, number)?.id),
        }
    }

    /// Makes an earlier conversation its project's current one. A search hit that cannot be opened so is shown by itself.
    pub(super) fn reopen(
        &mut self,
        asker: &Asker,
        conversation: ConversationId,
        at: Option<SearchPosition>,
    ) -> Result<Reply> {
        let project = self.project(&self.store.read(|db| db.project_of(conversation))?.context(GONE)?);
        let current = self.find_tab(&project.id).map(|open| &open.conversation);
        let is_current = current.is_some_and(|current| current.id == conversation);
        let is_there = project.id.path().is_dir();
        let is_free = is_there && (is_current || current.is_none_or(|current| !current.has_work()));
        if let Some(SearchPosition { seq, .. }) = at.as_ref().filter(|_| !is_free) {
            let entries = self.store.read(|db| db.entries(conversation, *seq, 20))?;
            let text: String = entries.iter().map(entry_as_markdown).collect();
            return Ok(Reply::new(head_and_tail(&text, 1 << 20), Outcome::Document(Document::Excerpt)));
        }
        ensure!(
            is_there,
            "\"{project}\" no longer exists. Restore the folder to go on; /search still reads its conversations."
        );
        ensure!(is_free, IN_TURN);
        let stored = self.store.read(|db| db.conversation(conversation))?;
        let title = stored.record.title.clone().unwrap_or_else(|| "untitled".to_owned());
        let tab = (!is_current).then(|| self.prepare_tab(&project, Conversation::restore(stored)));
        self.go_to(asker, &project, tab, purpose(asker))?;
        let text = if is_current {
            format!("Switched to {project}.")
        } else {
            format!("Reopened \"{}\" in {project}.", excerpt(&title, 60))
        };
        Ok(Reply::new(text, Outcome::Moved { project: project.id, turn: None, at }))
    }

    /// Goes on with a session that was begun outside Friday.
    pub(super) fn adopt(&mut self, asker: &Asker, id: &ProjectId, session: String, title: String) -> Result<Reply> {
        let open = self.tab(id)?;
        ensure!(!open.conversation.has_work(), IN_TURN);
        let (project, text) = (open.project.clone(), format!("Going on with the agent's \"{}\".", excerpt(&title, 60)));
        let session =
            SessionRef { agent: self.agent_for(open, &asker.hello), id: session, is_adopted: true, can_delete: false };
        self.go_to(
            asker,
            &project,
            Some(self.prepare_tab(&project, Conversation::adopt(session, title))),
            purpose(asker),
        )?;
        Ok(super::switch::moved(text, id, None))
    }
}
