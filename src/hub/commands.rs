//! Slash commands: what each row of the table does.

use crate::git;
use crate::model::AgentSlashCommand;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::protocol::command;
use crate::protocol::command::Command;
use crate::protocol::command::Line;
use crate::util::text::pluralize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use anyhow::bail;

use super::Core;
use super::Hub;
use super::clients::Asker;
use super::off_thread;
use crate::protocol::Document;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::Reply;
use crate::protocol::Request;

/// Agents list their commands a moment after the session opens.
const COMMANDS_DELAY: Duration = Duration::from_millis(500);

impl Hub {
    pub(super) async fn input(&self, asker: &Asker, project: &ProjectId, id: PromptId, text: String) -> Result<Reply> {
        match command::parse(&text) {
            Line::Command(spec, argument) => {
                if spec.arguments.is_empty() && !argument.is_empty() {
                    return Ok(Reply::new(format!("/{} takes no arguments.", spec.name), Outcome::NotACommand));
                }
                if let Some(untrusted) = self.untrusted_by(project, Some(spec.command)).await? {
                    let again = |extent| Request::TrustGit { project: project.clone(), extent, text: text.clone() };
                    return Ok(super::trust::ask(&untrusted, again));
                }
                let reply = self.command(asker, project, spec.command, argument).await?;
                if spec.command.changes_state() {
                    self.core().store.commit([])?;
                }
                return Ok(reply);
            }
            Line::Unknown(word) => {
                let commands = self.agents_commands(asker, project).await;
                if !commands.iter().any(|command| command.name == word) {
                    let advice = command::suggest(word, commands.iter().map(|command| command.name.as_str()));
                    return Ok(Reply::new(advice, Outcome::NotACommand));
                }
            }
            Line::Prompt => {}
        }
        self.with(|core| core.prompt(asker, project, id, text))
    }

    async fn command(&self, asker: &Asker, project: &ProjectId, command: Command, argument: &str) -> Result<Reply> {
        match command {
            Command::Project => self.project(asker, project, argument).await,
            Command::Projects => Ok(self.core().projects()),
            Command::Status => self.core().status(project),
            Command::Clear => self.with(|core| core.clear(asker, project)),
            Command::Cancel => self.with(|core| {
                let cancelled = core.tab_mut(project)?.conversation.cancel();
                Ok(Reply::done(if cancelled { "Cancelling the turn." } else { "No turn is running." }))
            }),
            Command::Close => self.with(|core| core.close(project)),
            Command::Queue => self.with(|core| core.queue(asker, project, argument)),
            Command::Mode => self.ahead_of_prompts(project, self.mode(asker, project, argument)).await,
            Command::Model => self.ahead_of_prompts(project, self.model(asker, project, argument)).await,
            Command::Agent => self.with(|core| core.agent(asker, project, argument)),
            Command::Login => self.login(asker, project, argument).await,
            Command::Resume => self.resume(asker, project, argument).await,
            Command::Search => self.search(argument).await,
            Command::Export => self.export(asker, project, argument).await,
            Command::Delete => self.core().ask_to_delete(project, argument),
            Command::Worktree => self.worktree(asker, project, argument).await,
            Command::Diff => {
                let project = project.clone();
                let diff = off_thread(move || git::diff(project.path())).await??;
                Ok(if diff.is_empty() {
                    Reply::done("No uncommitted changes.")
                } else {
                    Reply::new(diff, Outcome::Document(Document::Diff))
                })
            }
            Command::Mirror => self.with(|core| core.mirror(project, argument)),
            Command::Kill => self.restart().map(|()| Reply::done("Restarting…")),
            Command::Help => Ok(Reply::done(command::help())),
            Command::Quit => bail!("Only a terminal can be left. `friday stop` ends the core."),
        }
    }

    async fn agents_commands(&self, asker: &Asker, project: &ProjectId) -> Arc<[AgentSlashCommand]> {
        let advertised = |core: &Core| {
            core.find_tab(project).map(|open| open.conversation.commands().clone()).filter(|it| !it.is_empty())
        };
        let is_unheard = advertised(&self.core()).is_none() && self.core().is_chosen(project);
        if is_unheard && self.ready_agent(project, asker).await.is_ok() {
            _ = tokio::time::timeout(COMMANDS_DELAY, self.until(advertised)).await;
        }
        advertised(&self.core()).unwrap_or_default()
    }
}

impl Core {
    fn projects(&self) -> Reply {
        let choices = self.project_choices();
        let lines: String = choices.iter().map(|choice| format!("\n{} ({})", choice.label, choice.detail)).collect();
        Reply::menu(format!("Projects:{lines}"), MenuKind::Projects, choices)
    }

    fn status(&self, project: &ProjectId) -> Result<Reply> {
        let tab = self.view(self.tab(project)?);
        let mut lines =
            vec![format!("Project: {}", tab.project), format!("Agent: {} ({})", tab.agent, tab.state.name())];
        lines.extend(tab.settings.iter().map(|setting| format!("{}: {}", setting.name, setting.current)));
        let share = tab.spend.percent().map(|percent| format!(" ({percent}% of the context)")).unwrap_or_default();
        lines.push(format!("Usage: {} tokens{share}, {}", tab.spend.tokens, tab.spend.money()));
        lines.push(match tab.queue.iter().filter(|prompt| prompt.held).count() {
            _ if tab.queue.is_empty() => "Queue: empty".to_owned(),
            0 => format!("Queue: {}", pluralize(tab.queue.len(), "prompt")),
            held => format!("Queue: {}, {held} held", pluralize(tab.queue.len(), "prompt")),
        });
        if let Some(bridge) = &self.bridge {
            lines.push(
                bridge
                    .trouble
                    .clone()
                    .unwrap_or_else(|| format!("Telegram: {} allowed", pluralize(self.allowed_users().len(), "user"))),
            );
        }
        Ok(Reply::done(lines.join("\n")))
    }
}
