//! `/agent` and `/login`.

use crate::model::AgentCommand;
use crate::model::Origin;
use crate::model::ProjectId;
use anyhow::Context;
use anyhow::Result;
use anyhow::anyhow;
use anyhow::bail;
use anyhow::ensure;

use super::Core;
use super::Hub;
use super::IN_TURN;
use super::clients::Asker;
use super::switch::moved;
use super::switch::reading;
use crate::agent;
use crate::agent::Launch;
use crate::agent::login::Login;
use crate::conversation::Conversation;
use crate::protocol::Choice;
use crate::protocol::ConfirmedAction;
use crate::protocol::Event;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::Reply;
use crate::protocol::Request;

impl Core {
    pub(super) fn agent(&mut self, asker: &Asker, id: &ProjectId, wanted: &str) -> Result<Reply> {
        let (open, hello) = (self.tab(id)?, &asker.hello);
        let (project, current) = (open.project.clone(), self.agent_for(open, hello));
        if wanted.is_empty() {
            let choice = |agent: AgentCommand| {
                let detail = if agent::locate(&agent, &hello.env).is_ok() { "" } else { "not installed" };
                Choice::new(agent.to_string(), detail, Request::input(id, format!("/agent {agent}")))
            };
            return Ok(Reply::menu(
                format!("Agent: {current}"),
                MenuKind::List,
                agent::built_in_agents().map(choice).collect(),
            ));
        }
        let base = asker.base(&project);
        let agent = wanted
            .parse::<AgentCommand>()
            .map_err(|problem| anyhow!("Not changed: {problem}."))?
            .anchored(base.path(), &self.paths.home);
        agent::locate(&agent, &hello.env).map_err(|reason| anyhow!(reason))?;
        if agent.looks_like_prose() {
            let warning = format!("This runs `{agent}` as a program, to be this project's agent.");
            return Ok(Reply::confirm(warning, "Run it", ConfirmedAction::UseAgent { project: id.clone(), agent }));
        }
        self.use_agent(asker, id, agent)
    }

    pub(super) fn use_agent(&mut self, asker: &Asker, id: &ProjectId, agent: AgentCommand) -> Result<Reply> {
        let (open, hello) = (self.tab(id)?, &asker.hello);
        let project = open.project.clone();
        let is_another = agent != self.agent_for(open, hello);
        ensure!(!(is_another && open.conversation.is_in_turn()), IN_TURN);

        let has_session = open.conversation.record().session.is_some();
        let mut known = self.recall(&project);
        known.preferences.agent = Some(agent.clone());
        if is_another {
            // One agent's modes and models mean nothing to another.
            known.preferences.choices.clear();
        }
        self.remember(known);
        self.mark_used(&project);
        let rules = self.rules_outside_default(id).filter(|_| is_another && has_session);
        let mut text = format!("Agent: {agent}");
        if is_another && has_session {
            self.open_tab(self.prepare_tab(&project, Conversation::primed_with(rules)))?;
            text += &format!("\nIt starts a fresh conversation.{}", reading(' ', rules));
        } else if is_another {
            self.tab_mut(id)?.conversation.close();
        }
        self.start_agent(id, hello)?;
        Ok(moved(text, id, rules))
    }

    /// Starts the agent again, since a running one may not notice a new login.
    fn logged_in(&mut self, asker: &Asker, id: &ProjectId, login: Login) -> Result<Reply> {
        let text = match login {
            Login::Present | Login::Likely => "Logged in.",
            Login::Unknown => "The login has ended. This agent shows only at the next prompt whether it worked.",
            Login::Missing(words) => bail!("The agent is still not logged in. /login lists the other ways.{words}"),
        };
        let conversation = &mut self.tab_mut(id)?.conversation;
        if !conversation.is_in_turn() {
            conversation.close();
        }
        self.start_agent(id, &asker.hello)?;
        Ok(Reply::done(text))
    }

    fn launch_of(&self, asker: &Asker, id: &ProjectId) -> Result<Launch> {
        Ok(Launch::outside_projects(self.agent_for(self.tab(id)?, &asker.hello), asker.hello.env.clone(), &self.paths))
    }
}

impl Hub {
    pub(super) async fn login(&self, asker: &Asker, id: &ProjectId, wanted: &str) -> Result<Reply> {
        let launch = self.core().launch_of(asker, id)?;
        let methods = agent::login::methods(launch).await?;
        ensure!(!methods.is_empty(), "This agent offers no way to log in from here. Log in with its own command.");
        if wanted.is_empty() {
            let choice = |method: &agent::login::Method| {
                Choice::new(&method.name, &method.about, Request::input(id, format!("/login {}", method.id)))
            };
            return Ok(Reply::menu("Log in with", MenuKind::List, methods.iter().map(choice).collect()));
        }
        let method = methods.into_iter().find(|method| method.id == wanted || method.name.eq_ignore_ascii_case(wanted));
        let method = method.with_context(|| format!("No way to log in called \"{wanted}\". /login lists them."))?;
        match method.terminal_login {
            Some(terminal_login) if asker.hello.origin == Origin::Terminal => {
                Ok(Outcome::TerminalLogin(terminal_login).into())
            }
            Some(_) => bail!("That login needs a terminal. Run `friday`, and /login there."),
            None => {
                let launch = self.core().launch_of(asker, id)?;
                let show = |text| self.with(|core| core.tell(asker, Event::Notice { project: id.clone(), text }));
                let login = agent::login::authenticate(launch, method.id, show).await?;
                self.with(|core| core.logged_in(asker, id, login))
            }
        }
    }

    /// After a login in the user's terminal, whose program can end well without having logged in.
    pub(super) async fn check_login(&self, asker: &Asker, id: &ProjectId) -> Result<Reply> {
        let launch = self.core().launch_of(asker, id)?;
        let (_, login) = agent::login::examine(launch).await?;
        self.with(|core| core.logged_in(asker, id, login))
    }
}
