//! Routing a request to what handles it.

use crate::model::Origin;
use crate::model::PageRange;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::protocol::command;
use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;

use super::Core;
use super::Hub;
use super::clients::Asker;
use crate::protocol::ConfirmedAction;
use crate::protocol::Event;
use crate::protocol::Outcome;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::store::Write;

pub(super) async fn handle(hub: &Hub, asker: &Asker, request: Request) -> Result<Reply> {
    match request {
        Request::Input { project, id, text } => return hub.input(asker, &project, id, text).await,
        Request::Prompt { project, id, text } => return hub.with(|core| core.prompt(asker, &project, id, text)),
        Request::TrustGit { project, extent, text } => {
            if let Some(untrusted) = hub.untrusted_by(&project, command::parse(&text).command()).await? {
                hub.with(|core| core.trust(&untrusted, extent))?;
            }
            return hub.input(asker, &project, PromptId::fresh(), text).await;
        }
        Request::Open { path, purpose, trust } => return hub.open(asker, path, purpose, trust).await,
        Request::Focus { project } => return hub.with(|core| core.focus(asker, &project)),
        Request::Unqueue { project } => return hub.with(|core| core.unqueue(&project)),
        Request::Reopen { conversation, at } => return hub.with(|core| core.reopen(asker, conversation, at)),
        Request::Adopt { project, session, title } => {
            return hub.with(|core| core.adopt(asker, &project, session, title));
        }
        Request::Forget { project } => hub.with(|core| {
            ensure!(core.find_tab(&project).is_none(), "That project is open. Close it first.");
            core.forget(&project);
            core.store.commit([])
        })?,
        Request::Confirmed(ConfirmedAction::Delete(conversation)) => return hub.delete(asker, conversation).await,
        Request::Confirmed(ConfirmedAction::Overwrite { conversation, file }) => {
            return hub.write_export(conversation, file.into(), true).await;
        }
        Request::Confirmed(ConfirmedAction::Export { conversation, file }) => {
            return hub.write_export(conversation, file.into(), false).await;
        }
        Request::Confirmed(ConfirmedAction::UseAgent { project, agent }) => {
            return hub.with(|core| core.use_agent(asker, &project, agent));
        }
        Request::Confirmed(ConfirmedAction::RemoveWorktree { project, files }) => {
            return hub.remove_worktree(asker, &project, &files).await;
        }
        Request::Pair => return hub.pair().await,
        Request::Unpair { user } => hub.with(|core| core.unpair(user))?,
        Request::Presence { is_here } => hub.with(|core| core.presence(asker, is_here)),
        Request::Recall { project } => {
            let (draft, history) = hub.core().store.read(|db| Ok((db.draft(&project)?, db.history(&project)?)))?;
            return Ok(Outcome::Recalled { draft, history }.into());
        }
        Request::Wake { project } => hub.with(|core| {
            core.mark_used(&core.tab(&project)?.project.clone());
            core.warm_agent(&project, &asker.hello)
        })?,
        Request::Watch { project, range } => return hub.with(|core| core.watch(asker, project, range)),
        Request::Read { conversation, range } => {
            let page = hub.core().store.read(|db| db.page(conversation, range))?;
            hub.with(|core| core.tell(asker, Event::Page(page)));
        }
        Request::Answer { project, question, response } => {
            hub.with(|core| core.answer(asker, &project, question, &response))?;
        }
        Request::LoggedIn { project } => return hub.check_login(asker, &project).await,
        Request::LastAnswer { project } => {
            let conversation = hub.core().tab(&project)?.conversation.id;
            let answer = hub.core().store.read(|db| db.last_answer(conversation))?;
            return answer.map(Reply::done).context("There is no answer to copy yet.");
        }
        Request::Cancel { project } => {
            _ = hub.with(|core| core.tab_mut(&project).map(|open| open.conversation.cancel()))?
        }
        Request::SaveDraft { project, text } => hub.core().store.commit([Write::Draft(project, text)])?,
    }
    Ok(Reply::default())
}

impl Core {
    fn presence(&mut self, asker: &Asker, is_here: bool) {
        let Some(client) = self.client(asker) else { return };
        client.has_focus = is_here;
        if let Some(project) = client.watching.clone().filter(|_| is_here) {
            self.mark_seen(&project);
        }
    }

    fn mark_seen(&mut self, project: &ProjectId) {
        if let Ok(open) = self.tab_mut(project) {
            open.needs_announcing |= open.unseen.take().is_some();
        }
    }

    fn watch(&mut self, asker: &Asker, project: ProjectId, range: PageRange) -> Result<Reply> {
        // The client is about to hear that the tab was closed.
        let Some(conversation) = self.find_tab(&project).map(|open| open.conversation.id) else {
            return Ok(Reply::default());
        };
        let page = self.store.read(|db| db.page(conversation, range))?;
        if let Some(client) = self.client(asker) {
            client.watching = Some(project.clone());
            client.post(Event::Page(page));
        }
        if asker.hello.origin == Origin::Terminal {
            self.mark_seen(&project);
            self.warm_agent(&project, &asker.hello)?;
        }
        let used = self.agent_for(self.tab(&project)?, &asker.hello);
        let unused = asker.hello.agent.as_ref().filter(|wanted| **wanted != used);
        Ok(Reply::done(
            unused
                .map(|wanted| format!("This project is with {}. /agent {wanted} changes that.", used.label()))
                .unwrap_or_default(),
        ))
    }
}
