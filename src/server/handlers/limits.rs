//! Handles `/limit` and `/retry`, and the answer to the question that Friday asks at a usage limit.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use super::{agents, handover};
use crate::model::{Account, Handover, LimitChoice, PromptId, TurnCause, describe_reset};
use crate::protocol::{ConfirmedAction, LimitCommand, Reply};
use crate::server::effects::agents::start_agent;
use crate::server::effects::limit_question::{affected_projects, describe_handover};
use crate::server::effects::limits;
use crate::server::state::limits::{limited_accounts, paused_on, pauses_on, reset_time};
use crate::util::text::pluralize;

const STOPPED: &str = "Stopped at the usage limit. To continue this turn later, run /retry.";

pub async fn run_command(call: &Call<'_>, command: LimitCommand) -> Result<Reply> {
    match command {
        LimitCommand::Show => Ok(show(call)),
        LimitCommand::Wait => choose(call, LimitChoice::Wait).await,
        LimitCommand::Stop => choose(call, LimitChoice::Stop).await,
        LimitCommand::ContinueWith(agent) => {
            let account = limited_account(call)?;
            ensure!(
                !agent.looks_like_prose(),
                "/limit takes wait, stop or the name of an agent."
            );
            let agent = agents::locate(call, agent)
                .await
                .context("/limit takes wait, stop or the name of an agent")?;
            let state = call.server.state();
            let projects = affected_projects(&state, &account);
            let label = format!("Continue with {}", agent.label());
            Ok(Reply::confirm(
                &format!("{label}?"),
                describe_handover(&state, agent.label(), &projects),
                &label,
                call.request(ConfirmedAction::AtLimit(LimitChoice::ContinueWith(Handover {
                    from: account,
                    to: agent,
                    projects,
                }))),
            ))
        }
    }
}

fn show(call: &Call) -> Reply {
    let state = call.server.state();
    let mut lines = Vec::new();
    for account in limited_accounts(&state) {
        let paused = pluralize(paused_on(&state, &account).len(), "conversation");
        let resumes_at = pauses_on(&state, &account).filter_map(|pause| pause.stage.resumes_at());
        let outlook = match resumes_at.min() {
            Some(time) => format!("Friday will continue the work {}.", time.on_clock()),
            None => describe_reset(reset_time(&state, &account)),
        };
        lines.push(format!(
            "{} is at its usage limit, with {paused} paused. {outlook}",
            account.name()
        ));
    }
    if lines.is_empty() {
        return Reply::done("No conversation is paused at a usage limit.");
    }
    lines.push("Run /limit wait or /limit stop. To continue with another agent, run /limit AGENT.".to_owned());
    Reply::done(lines.join("\n"))
}

/// Returns the account that a request is about. This is the conversation's account if that account is at its limit.
/// Otherwise it is the only account that is at its limit.
fn limited_account(call: &Call) -> Result<Account> {
    let state = call.server.state();
    let here = call.conversation.and_then(|id| state.tabs.find(id));
    if let Some(tab) = here.filter(|tab| tab.conversation().is_at_limit()) {
        return Ok(tab.conversation().account().clone());
    }
    let mut accounts = limited_accounts(&state);
    ensure!(
        accounts.len() < 2,
        "Several accounts are at their limit. Run this command in one of the paused conversations."
    );
    accounts.pop().context("No conversation is paused at a usage limit.")
}

pub async fn choose(call: &Call<'_>, choice: LimitChoice) -> Result<Reply> {
    let text = match choice {
        LimitChoice::Wait => {
            let account = limited_account(call)?;
            let conversations = pluralize(paused_on(&call.server.state(), &account).len(), "conversation");
            let until = call.server.change(|state| limits::wait(state, &account)).context(
                "Friday cannot wait, because it does not know when the limit resets. Run /retry to try again now.",
            )?;
            format!("{conversations} will continue {}.", until.on_clock())
        }
        LimitChoice::Stop => {
            let account = limited_account(call)?;
            let paused = paused_on(&call.server.state(), &account);
            let conversations = pluralize(paused.len(), "conversation");
            call.server.change(|state| {
                for id in paused {
                    state.tabs.change(id, |it| _ = it.give_up_pause(STOPPED));
                }
            });
            format!("Stopped {conversations}.")
        }
        LimitChoice::ContinueWith(handover) => handover::hand_over(call, handover).await?,
    };
    call.server.store().flush().await?;
    Ok(Reply::done(text))
}

/// Continues the turn that has failed, or that is paused at a usage limit. `prompt` is set if the request comes from a
/// button that offered to retry one particular turn.
pub fn retry(call: &Call, prompt: Option<PromptId>) -> Result<Reply> {
    let id = call.conversation()?;
    let account = call.server.state().account_for(&call.agent()?, &call.caller.info);
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        if conversation.is_at_limit() && prompt.is_none() {
            conversation.end_pause(TurnCause::Retry);
        } else {
            ensure!(
                conversation.retry(prompt, account),
                "There is no failed turn to try again. Send a new prompt instead."
            );
        }
        start_agent(state, id, &call.caller.info)?;
        Ok(Reply::done("Trying again."))
    })
}
