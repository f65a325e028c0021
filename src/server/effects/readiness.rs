//! Looks at worktrees for the overview, several at a time and off the server's thread.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::{Stream, StreamExt, stream};
use tokio::time::timeout;

use super::handle::Server;
use super::trust::trust_question;
use crate::config::RepositoryConfig;
use crate::git::{self, Memo, worktree};
use crate::model::{ConversationId, Project, Readiness};
use crate::project;
use crate::project::trust::Runner;
use crate::util::process::off_thread;
use crate::util::text::{excerpt, one_line};

/// The time after which Friday gives up on one worktree, so that a disk that hangs does not hold up the others.
const TIME_LIMIT: Duration = Duration::from_secs(30);
const REASON_BYTES: usize = 200;

/// Looks at the worktree of each conversation, and yields each result as soon as it is known.
pub fn inspect(server: &Server, conversations: Vec<ConversationId>) -> impl Stream<Item = (ConversationId, Readiness)> {
    let memo = Arc::new(Memo::default());
    let at_once = thread::available_parallelism().map_or(2, |cores| (cores.get() + 1).min(8));
    let inspect_one = move |conversation| {
        let memo = memo.clone();
        async move {
            let readiness = match timeout(TIME_LIMIT, look(server, conversation, memo)).await {
                Ok(Ok(readiness)) => readiness,
                Ok(Err(error)) => Readiness::Unknown(one_line(&excerpt(&format!("{error:#}"), REASON_BYTES))),
                Err(_) => Readiness::Unknown("git took too long to compare the files".to_owned()),
            };
            (conversation, readiness)
        }
    };
    stream::iter(conversations).map(inspect_one).buffer_unordered(at_once)
}

async fn look(server: &Server, conversation: ConversationId, memo: Arc<Memo>) -> Result<Readiness> {
    let project = server.state().tabs.get(conversation)?.project().clone();
    let project = server.state().projects.project(&project);
    ensure!(
        trust_question(server, &project, Runner::GitReading).await?.is_none(),
        "not compared, because the folder is not trusted"
    );
    off_thread(move || look_at_folder(&project, &memo)).await?
}

fn look_at_folder(project: &Project, memo: &Memo) -> Result<Readiness> {
    let dir = project.id.path();
    if let Some(reason) = project::why_missing(dir) {
        bail!("the folder {reason}");
    }
    let not_a_worktree = "git no longer knows this folder as a worktree";
    let top = git::checkout_top(dir).context(not_a_worktree)?;
    let main = git::main_checkout(top).context(not_a_worktree)?;
    // If `.friday.toml` cannot be read, no result counts as the check's. `/land` reports the mistake in that file.
    let check = RepositoryConfig::load(&main).ok().and_then(|config| config.check);
    worktree::readiness(&main, top, check.as_deref(), memo)
}
