//! Writes the question that Friday asks when an account has reached its usage limit.

use crate::conversation::LimitQuestion;
use crate::model::{
    Account, AgentCommand, Handover, LimitChoice, MOST_WAITS, OptionKind, ProjectId, Question, QuestionId,
    QuestionKind, QuestionOption, ToolCall, ToolOutput, describe_reset,
};
use crate::server::state::all::State;
use crate::server::state::limits::{limited_accounts, pauses_on, reset_time};
use crate::util::files::abbreviate;

/// The most agents that the question offers. `/limit AGENT` works with any agent.
const MOST_AGENTS: usize = 5;

pub fn limit_question(state: &State, account: &Account) -> LimitQuestion {
    let reset = reset_time(state, account);
    let projects = affected_projects(state, account);
    let agents = other_agents(state);
    let mut text = format!(
        "{} Your answer applies to all of this account's conversations that reach the limit.",
        describe_reset(reset)
    );
    if pauses_on(state, account).any(|pause| pause.waits >= MOST_WAITS) {
        text += &format!(
            " Friday asks because it has already waited {MOST_WAITS} times for the limit to reset, and no turn has \
             finished in that time."
        );
    }
    if !agents.is_empty() {
        text += &format!("\n\n{}", describe_handover(state, "another agent", &projects));
    }
    let mut options = Vec::new();
    let mut choices = Vec::new();
    let mut add = |label, choice| {
        let kind = OptionKind::Other;
        options.push(QuestionOption { label, kind });
        choices.push(choice);
    };
    if let Some(reset) = reset {
        add(format!("Wait — continue {}", reset.on_clock()), LimitChoice::Wait);
    }
    for agent in agents {
        let label = format!("Continue with {}", agent.label());
        add(
            label,
            LimitChoice::ContinueWith(Handover {
                from: account.clone(),
                to: agent,
                projects: projects.clone(),
            }),
        );
    }
    add("Stop".to_owned(), LimitChoice::Stop);
    let question = Question {
        id: QuestionId::fresh(),
        kind: QuestionKind::Limit,
        title: format!("Usage limit: {}", account.name()),
        subject: Some(ToolCall {
            output: vec![ToolOutput::plain(text)],
            ..ToolCall::default()
        }),
        call: None,
        options,
    };
    LimitQuestion {
        question: question.into(),
        choices,
    }
}

/// Returns the projects that have a paused or a working conversation on this account. A working conversation will soon
/// reach the limit too.
pub fn affected_projects(state: &State, account: &Account) -> Vec<ProjectId> {
    let mut projects = Vec::new();
    for tab in state.tabs.iter() {
        let conversation = tab.conversation();
        let is_affected = conversation.is_at_limit() || conversation.is_in_writing_turn();
        if is_affected && conversation.account() == account && !projects.contains(tab.project()) {
            projects.push(tab.project().clone());
        }
    }
    projects
}

/// Describes the projects whose paused conversations would be given to `agent`.
pub fn describe_handover(state: &State, agent: &str, projects: &[ProjectId]) -> String {
    let names: Vec<_> = projects
        .iter()
        .map(|id| abbreviate(state.projects.project(id).path(), &state.paths.home))
        .collect();
    format!(
        "If you continue with {agent}, Friday sends that agent the paused conversations of these projects:\n{}",
        names.join("\n")
    )
}

/// Returns the agents that the user has used or configured, and that are not at a limit.
fn other_agents(state: &State) -> Vec<AgentCommand> {
    let configured = Some(state.config.agent(&state.paths)).filter(|agent| *agent != AgentCommand::default());
    let in_tabs = state
        .tabs
        .iter()
        .filter_map(|tab| tab.conversation().record().session.as_ref());
    let in_projects = state.projects.all().filter_map(|known| known.preferences.agent.clone());
    let mut agents: Vec<_> = configured
        .into_iter()
        .chain(state.config.agents.all())
        .chain(in_tabs.map(|session| session.agent.clone()))
        .chain(in_projects)
        .collect();
    let limited = limited_accounts(state);
    agents.retain(|agent| limited.iter().all(|account| account.agent != *agent));
    agents.retain(|agent| state.base_of(agent).is_some());
    // Named agents come first, so that the user's other accounts are still offered if the list is shortened.
    agents.sort_by_key(|agent| (agent.name().is_none(), agent.to_string()));
    agents.dedup();
    agents.truncate(MOST_AGENTS);
    agents
}
