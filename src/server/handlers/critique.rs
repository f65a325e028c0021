//! Handles `/critique`, which gets a second opinion on the changes from a reviewer.

use anyhow::{Context, Result, bail, ensure};
use tokio::task::spawn_local;

use super::call::Call;
use super::trust::{ask_for_trust, ask_to_trust_git, runner_for};
use super::{agents, review};
use crate::agent::Launch;
use crate::git::{self, WorkingTree};
use crate::model::{AgentCommand, CommentSelection, ConversationId, DiffScope, Ending, PromptId};
use crate::project::trust::Runner;
use crate::protocol::{Action, Choice, Command, Event, Menu, MenuKind, Outcome, Reply};
use crate::server::effects::critique::{Changes, Critique, CritiqueResult, advice_on_findings};
use crate::server::effects::folders::check_folder;
use crate::server::state::clients::Audience;
use crate::store::transcripts;
use crate::util::process::off_thread;

/// Starts a critique. A script can stop it by cancelling `request`.
pub async fn critique(call: &Call<'_>, request: PromptId, wanted: Option<AgentCommand>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let id = call.conversation()?;
    check_folder(server, &project.id).await?;
    let agent = agents::given_or_own(call, "/critique", wanted.clone()).await?;
    let again = Command::Critique {
        id: request,
        agent: wanted,
    };
    let runner = runner_for(server, &agent);
    if let Some(question) = ask_for_trust(server, project, runner, call.trust, call.request(again.clone())).await? {
        return Ok(question);
    }
    if let Some(question) = ask_to_trust_git(call, Runner::GitReading, again).await? {
        return Ok(question);
    }
    check_idle(call, id)?;
    let changes = read_changes(call).await?;
    let scope = changes.scope;
    server.store().flush_if_healthy().await;
    let requests = server.store().read(move |db| transcripts::user_texts(db, id)).await?;
    let launch = launch_reviewer(call, id, &agent)?;

    // Check again, because other requests have run during the steps above.
    check_idle(call, id)?;
    let is_cancelled =
        server.state().tabs.get(id)?.was_cancelled_since(call.received) || server.state().withdrawn.contains(request);
    ensure!(!is_cancelled, "The critique was cancelled before it began.");
    server.change(|state| state.projects.mark_used(&project.id));
    let critique = Critique::begin(server, id, agent.label())?;
    let stop = critique.stopper();
    let mut running = spawn_local(critique.run(launch, requests, changes));

    // A terminal shows the critique in the transcript, so it needs no reply.
    let abilities = caller.info.abilities;
    if abilities.has_terminal {
        return Ok(Reply::default());
    }
    let text = format!("{} is reviewing the changes. To stop it, send /cancel.", agent.label());
    if !abilities.is_interactive && !abilities.awaits_turns {
        return Ok(Reply::done(text));
    }
    server.change(|state| state.clients.tell(caller.id, Event::Notice { conversation: id, text }));
    let result = tokio::select! {
        result = &mut running => result,
        () = server.until(|state| state.withdrawn.contains(request).then_some(())) => {
            stop.cancel();
            running.await
        }
    }?;
    Ok(match caller.audience() {
        Audience::Phone => reply_to_phone(call, result),
        _ => reply_to_script(result, scope),
    })
}

/// Fails while the conversation is changing files, because the reviewer would see unfinished work.
fn check_idle(call: &Call, id: ConversationId) -> Result<()> {
    let state = call.server.state();
    match state.why_tab_is_busy(state.tabs.get(id)?, call.caller.audience()) {
        Some(reason) => bail!("The critique did not start. {reason}"),
        None => Ok(()),
    }
}

/// Returns the changes of the whole branch in a worktree, and the uncommitted changes anywhere else.
async fn read_changes(call: &Call<'_>) -> Result<Changes> {
    let project = call.project.id.clone();
    off_thread(move || {
        let dir = project.path();
        let top = git::checkout_top(dir).context("/critique reviews a diff, so it only works in a git repository.")?;
        let (scope, nothing) = match git::main_checkout(top) {
            Some(_) => (DiffScope::Branch, "this branch has no changes"),
            None => (DiffScope::Uncommitted, "there are no uncommitted changes"),
        };
        let files = git::review::changes(dir, &review::baseline(dir, scope)?)?;
        ensure!(!files.is_empty(), "There is nothing to review, because {nothing}.");
        Ok(Changes {
            before: WorkingTree::of(top)?.with_hidden_changes()?,
            top: top.to_owned(),
            paths: git::review::paths(dir)?,
            scope,
            files,
        })
    })
    .await?
}

/// Returns the parameters for a new session of `agent` in the project. The conversation's own agent keeps its model and
/// its login, which come from the client that started it.
fn launch_reviewer(call: &Call, id: ConversationId, agent: &AgentCommand) -> Result<Launch> {
    let is_own = *agent == call.agent()?;
    let state = call.server.state();
    let tab = state.tabs.get(id)?;
    let starter = tab.starter().filter(|_| is_own && tab.conversation().is_up());
    let mut launch = state.launch_of(agent, starter.unwrap_or(&call.caller.info))?;
    launch.project = call.project.id.path().to_owned();
    if is_own {
        launch.choices = tab.conversation().record().choices.clone();
    }
    Ok(launch)
}

fn reply_to_phone(call: &Call, result: CritiqueResult) -> Reply {
    let send = Action::SendComments {
        prompt: PromptId::fresh(),
        selection: CommentSelection::FindingsOf(result.id),
    };
    let menu = result.has_comments.then(|| Menu {
        kind: MenuKind::Listed,
        title: None,
        choices: vec![
            Choice::new("Send them to the author", "", call.request(send)),
            Choice::new("Discard them", "", call.request(Action::DiscardFindings(result.id))),
        ],
    });
    let outcome = Outcome::Critique {
        opinion: result.opinion_as_markdown(),
        ending: result.ending,
        menu,
    };
    Reply::new(result.notices.join("\n\n"), outcome)
}

fn reply_to_script(result: CritiqueResult, scope: DiffScope) -> Reply {
    let mut text = result.report();
    if result.has_comments {
        text += &format!("\n\n{}", advice_on_findings(scope));
    }
    match result.ending {
        Ending::Done => Reply::done(text),
        _ => Reply::failed(text),
    }
}
