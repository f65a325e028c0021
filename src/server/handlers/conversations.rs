//! `/new`, `/title`, `/clear` and `/close`, and going from tab to tab.

use anyhow::{Result, ensure};

use super::call::{Call, moved, name_of, standing_for};
use super::projects::rules_before_prompt;
use super::trust::{ask_for_trust, runner_for};
use super::{modes, prompts};
use crate::conversation::{Conversation, Queue, turns};
use crate::model::{ConversationId, Timing};
use crate::protocol::{Action, Command, NewPrompt, Outcome, Reply, Request, TurnRef};
use crate::server::effects::agents::start_agent;
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::{Refuge, check_folder, find_refuge, take_refuge};
use crate::server::effects::moves::{Destination, Move, Standing, go, go_now};
use crate::server::state::agents::Task;
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::store::Write;
use crate::util::text::pluralize;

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
    if let Some(prompt) = &prompt {
        prompts::check(prompt)?;
        if let Some(turn) = prompts::find(server, prompt.id).await? {
            return Ok(started(turn));
        }
    }
    wait_for_settings(call).await;
    check_folder(server, &project.id).await?;
    let again = call.request(Command::New(prompt.clone()));
    if let Some(question) = ask_to_trust_new_agent(call, again).await? {
        return Ok(question);
    }
    let (id, rules) = open_beside(call, standing_for(caller), prompt.is_some()).await?;
    let Some(prompt) = prompt else {
        server.change(|state| start_agent(state, id, &caller.info))?;
        return Ok(moved(text, id, rules, ' '));
    };
    Ok(started(prompts::enqueue(call, id, prompt, Timing::InTurn).await?))
}

/// `friday send --new`
pub async fn prompt_aside(call: &Call<'_>, prompt: NewPrompt, mode: Option<String>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    prompts::check(&prompt)?;
    check_folder(server, &project.id).await?;
    let again = call.request(Action::PromptAside {
        prompt: prompt.clone(),
        mode: mode.clone(),
    });
    if let Some(question) = ask_to_trust_new_agent(call, again).await? {
        return Ok(question);
    }
    let (id, _) = open_beside(call, Standing::Aside, true).await?;
    let queued = prompts::enqueue(call, id, prompt, Timing::InTurn).await;
    server.change(|state| {
        if state.projects.current(&project.id) != Some(id) {
            state
                .tabs
                .change(id, |it| it.change_record(|record| record.closes_when_done = true));
        }
    });
    let turn = queued?;
    // The agent has only just been told to start, so the prompt is still in the queue.
    if let Some(mode) = mode {
        modes::set_first_mode(server, caller, id, mode);
    }
    Ok(Outcome::Accepted(turn).into())
}

async fn ask_to_trust_new_agent(call: &Call<'_>, again: Request) -> Result<Option<Reply>> {
    let agent = call.server.state().agent_for_new(&call.project.id, &call.caller.info);
    ask_for_trust(call.server, &call.project, runner_for(&agent), call.trust, again).await
}

/// Opens a fresh conversation in a tab of its own. Returns it, and the rules that it is primed with.
async fn open_beside(
    call: &Call<'_>,
    standing: Standing,
    has_prompt: bool,
) -> Result<(ConversationId, Option<&'static str>)> {
    let project = call.project.clone();
    let (fresh, rules) = call.server.change(|state| {
        state.projects.mark_used(&project.id);
        let mut rules = state.rules(&project.id);
        if has_prompt {
            rules = rules_before_prompt(rules, &state.agent_for_new(&project.id, &call.caller.info));
        }
        (state.fresh_conversation(&project.id, rules), rules)
    });
    Ok((
        go(
            call.server,
            Move {
                project,
                destination: Destination::Beside(fresh),
                standing,
            },
        )
        .await?,
        rules,
    ))
}

/// A mode or model that was chosen just before is the project's last choice, which a fresh conversation starts with.
async fn wait_for_settings(call: &Call<'_>) {
    if let Some(id) = call.conversation {
        drop(call.server.enter(Lane::Settings(id)).await);
    }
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

/// The user is there already, so this waits for nothing.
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
        // Has the writer hurry.
        drop(state.store.commit(Vec::new()));
        Ok(Reply::default())
    })
}

pub async fn clear(call: &Call<'_>) -> Result<Reply> {
    wait_for_settings(call).await;
    let Replacement { id, rules, stopped } = replace_with_fresh(call).await?;
    Ok(moved(
        format!("Session reset. Project: {}{stopped}", call.project),
        id,
        rules,
        '\n',
    ))
}

pub struct Replacement {
    pub id: ConversationId,
    pub rules: Option<&'static str>,
    /// What that stopped, as further lines of a reply.
    pub stopped: String,
}

/// Puts a fresh conversation in the tab, and starts its agent.
pub async fn replace_with_fresh(call: &Call<'_>) -> Result<Replacement> {
    let Call { server, project, .. } = call;
    let old = call.conversation()?;
    check_folder(server, &project.id).await?;
    let (fresh, rules, stopped, dropped) = {
        let state = server.state();
        let conversation = state.tabs.get(old)?.conversation();
        let rules = state.rules_outside_default(&project.id);
        let dropped = conversation
            .queue()
            .iter()
            .map(|prompt| Write::SetQueued(prompt.id, false))
            .collect();
        (
            state.fresh_conversation(&project.id, rules),
            rules,
            describe_stopped(conversation),
            dropped,
        )
    };
    let destination = Destination::Replacing(old, fresh);
    let id = go(
        server,
        Move {
            project: project.clone(),
            destination,
            standing: Standing::Current,
        },
    )
    .await?;
    server.store().defer(dropped);
    server.change(|state| start_agent(state, id, &call.caller.info))?;
    Ok(Replacement { id, rules, stopped })
}

fn describe_stopped(conversation: &Conversation) -> String {
    let mut text = String::new();
    if conversation.is_in_users_turn() {
        text += "\nStopped the running turn.";
    }
    if conversation.jobs() > 0 {
        text += &format!("\nStopped {}.", pluralize(conversation.jobs(), "background job"));
    }
    if !conversation.queue().is_empty() {
        let prompts = pluralize(conversation.queue().len(), "queued prompt");
        text += &format!("\nDropped {prompts}, which the editor's history still has.");
    }
    text
}

pub async fn close(call: &Call<'_>) -> Result<Reply> {
    let Call { server, caller, .. } = call;
    let id = call.conversation()?;
    let _turn = server.enter(Lane::Navigation).await;
    let refuge = find_refuge(server, None).await;
    server.state().tabs.get(id)?;
    server.store().commit(vec![Write::Tab(id, None)]).await?;
    let reply = server.change(|state| {
        let text = format!(
            "Closed {}.{}",
            name_of(state, id)?,
            describe_stopped(state.tabs.get(id)?.conversation())
        );
        turns::change_queue(state.tabs.conversation_mut(id)?, Queue::clear);
        let was_active = state.active_tab().is_some_and(|tab| tab.id() == id);
        let next = leave(state, id, caller, refuge);
        close_tab(state, id, None);
        anyhow::Ok(match next {
            Some(next) if was_active => moved(text, next, None, ' '),
            _ => Reply::done(text),
        })
    })?;
    // The tab is closed on disk already; if the rest has to wait, every client hears of that.
    _ = server.store().flush().await;
    Ok(reply)
}

/// Hands on what a closing conversation is, current or active, and returns who has it now.
fn leave(state: &mut State, id: ConversationId, caller: &Caller, refuge: Option<Refuge>) -> Option<ConversationId> {
    let project = state.tabs.find(id)?.project().clone();
    if state.projects.current(&project) != Some(id) {
        return None;
    }
    let is_active = *state.navigation.active() == project;
    let others = state
        .tabs
        .iter()
        .filter(|tab| tab.id() != id && tab.used_at().is_some());
    let next = others
        .filter(|tab| is_active || *tab.project() == project)
        .max_by_key(|tab| {
            let is_previous = state.navigation.previous() == Some(tab.project());
            let is_current = state.projects.current(tab.project()) == Some(tab.id());
            (
                *tab.project() == project,
                is_previous,
                is_current,
                state.projects.usage(tab.project()).last,
                tab.used_at(),
            )
        });
    match next {
        Some(tab) => {
            let standing = if is_active {
                Standing::Fallback(Some(caller.id))
            } else {
                Standing::Current
            };
            let wanted = Move {
                project: state.projects.project(tab.project()),
                destination: Destination::Open(tab.id()),
                standing,
            };
            go_now(state, wanted).ok()
        }
        None if is_active => {
            // The default directory can be this very project, which then gets a fresh conversation.
            state.projects.update(&project, |known| known.current = None);
            let next = take_refuge(state, refuge?, Some(caller.id));
            state
                .projects
                .update(&project, |known| known.current = known.current.or(Some(id)));
            next
        }
        None => None,
    }
}
