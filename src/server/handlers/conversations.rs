//! Handles `/new`, `/title`, and switching between tabs.

use anyhow::{Result, ensure};

use super::call::{Call, moved, standing_for};
use super::projects::rules_before_prompt;
use super::trust::{ask_for_trust, runner_for};
use super::{modes, prompts, spare};
use crate::model::{ConversationId, Timing};
use crate::protocol::{Action, Command, NewPrompt, Outcome, Reply, Request, TurnRef};
use crate::server::effects::agents::start_agent;
use crate::server::effects::folders::check_folder;
use crate::server::effects::moves::{Destination, Move, Standing, go, go_now};
use crate::server::state::agents::Task;
use crate::server::state::lanes::Lane;

const TITLE_LIMIT: usize = 200;

pub async fn new(call: &Call<'_>, prompt: Option<NewPrompt>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let text = format!("New conversation in {project}.");
    let started = |turn: TurnRef| {
        Reply::new(
            &text,
            Outcome::Moved {
                conversation: turn.conversation,
                turn: Some(turn),
                at: None,
            },
        )
    };
    let mut _lock = None;
    if let Some(prompt) = &prompt {
        prompts::check(prompt)?;
        _lock = Some(server.enter(Lane::Prompt(prompt.id)).await);
        if let Some(turn) = prompts::find(server, prompt.id).await? {
            return Ok(started(turn));
        }
    }
    modes::wait_for_changes(call).await;
    check_folder(server, &project.id).await?;
    let again = call.request(Command::New(prompt.clone()));
    if let Some(question) = ask_to_trust_new_agent(call, again).await? {
        return Ok(question);
    }
    let Opened { id, rules } = open_beside(call, standing_for(caller), prompt.as_ref()).await?;
    let Some(prompt) = prompt else {
        server.change(|state| start_agent(state, id, &caller.info))?;
        return Ok(moved(text, id, rules, ' '));
    };
    Ok(started(prompts::enqueue(call, id, prompt, Timing::InTurn).await?))
}

/// Handles `friday send --new`.
pub async fn prompt_aside(call: &Call<'_>, prompt: NewPrompt, mode: Option<String>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    prompts::check(&prompt)?;
    let _lock = server.enter(Lane::Prompt(prompt.id)).await;
    if let Some(turn) = prompts::find(server, prompt.id).await? {
        return Ok(Outcome::Accepted(turn).into());
    }
    check_folder(server, &project.id).await?;
    let again = call.request(Action::PromptAside {
        prompt: prompt.clone(),
        mode: mode.clone(),
    });
    if let Some(question) = ask_to_trust_new_agent(call, again).await? {
        return Ok(question);
    }
    let id = open_beside(call, Standing::Aside, Some(&prompt)).await?.id;
    let queued = prompts::enqueue(call, id, prompt, Timing::InTurn).await;
    server.change(|state| {
        if state.projects.current(&project.id) != Some(id) {
            state
                .tabs
                .change(id, |it| it.change_record(|record| record.closes_when_done = true));
        }
    });
    let turn = queued?;
    // The agent is still starting, so the prompt is still queued, and the mode can be set before the prompt runs.
    if let Some(mode) = mode {
        modes::set_first_mode(server, caller, id, mode);
    }
    spare::prepare_after(server, id, project.clone(), caller.info.clone());
    Ok(Outcome::Accepted(turn).into())
}

async fn ask_to_trust_new_agent(call: &Call<'_>, again: Request) -> Result<Option<Reply>> {
    let agent = call.server.state().agent_for_new(&call.project.id, &call.caller.info);
    ask_for_trust(
        call.server,
        &call.project,
        runner_for(call.server, &agent),
        call.trust,
        again,
    )
    .await
}

struct Opened {
    id: ConversationId,
    /// The instructions file that the agent will be asked to read first.
    rules: Option<&'static str>,
}

/// Opens a new conversation in a tab of its own. The caller queues `first_prompt` afterwards.
async fn open_beside(call: &Call<'_>, standing: Standing, first_prompt: Option<&NewPrompt>) -> Result<Opened> {
    let server = call.server;
    let project = call.project.clone();
    server.change(|state| state.projects.mark_used(&project.id));
    let mut rules = server.state().rules(&project.id);
    if first_prompt.is_some() {
        rules = rules_before_prompt(
            &server.state(),
            rules,
            &server.state().agent_for_new(&project.id, &call.caller.info),
        );
    }
    let fresh = server.state().fresh_conversation(&project.id, rules);
    let wanted = Move {
        project,
        destination: Destination::Beside(fresh),
        standing,
    };
    let id = go(server, wanted).await?;
    Ok(Opened { id, rules })
}

pub async fn set_title(call: &Call<'_>, title: &str) -> Result<Reply> {
    let id = call.conversation()?;
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(
        title.chars().count() <= TITLE_LIMIT,
        "That title is over the limit of {TITLE_LIMIT} characters. Give a shorter one."
    );
    let reply = Reply::done(format!("Title: {title}"));
    call.server.change(|state| {
        state
            .tabs
            .conversation_mut(id)?
            .change_record(|record| record.chosen_title = Some(title));
        state.projects.mark_used(&call.project.id);
        anyhow::Ok(())
    })?;
    call.server.store().flush().await?;
    Ok(reply)
}

/// Makes the conversation current and its project active. Does not wait for the database, because the terminal already
/// shows the conversation.
pub fn focus(call: &Call<'_>) -> Result<Reply> {
    let destination = Destination::Open(call.conversation()?);
    let standing = Standing::Chosen(call.caller.id);
    call.server.change(|state| {
        go_now(
            state,
            Move {
                project: call.project.clone(),
                destination,
                standing,
            },
        )?;
        state.agents.schedule(Task::CheckFolder(call.project.id.clone()));
        // An empty commit makes the store write now, instead of with its next batch.
        drop(state.store.commit(Vec::new()));
        Ok(Reply::default())
    })
}
