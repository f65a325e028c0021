//! Choosing among what the agent offers.

use crate::model::AgentRequest;
use crate::model::ProjectId;
use crate::model::Setting;
use crate::model::SettingValue;
use crate::util::text::unquote;
use anyhow::Context;
use anyhow::Result;
use anyhow::anyhow;
use anyhow::ensure;
use tokio::sync::oneshot;

use super::Hub;
use super::clients::Asker;
use crate::protocol::Choice;
use crate::protocol::MenuKind;
use crate::protocol::Reply;
use crate::protocol::Request;

impl Hub {
    /// Prompts that come after `change` wait for it. If it fails they are held, since they were meant for the new setting.
    pub(super) async fn ahead_of_prompts(
        &self,
        project: &ProjectId,
        change: impl Future<Output = Result<Reply>>,
    ) -> Result<Reply> {
        let (earlier, turns) = self.with(|core| {
            let open = core.tab_mut(project)?;
            open.conversation.pause(1);
            let earlier: Vec<_> = open.conversation.queue().iter().map(|prompt| prompt.id).collect();
            anyhow::Ok((earlier, open.setting_turns.clone()))
        })?;
        let _turn = turns.lock().await;
        let mut outcome = change.await;
        self.with(|core| {
            let conversation = &mut core.tab_mut(project)?.conversation;
            if let Err(error) = &outcome
                && conversation.hold_all_but(&earlier) > 0
            {
                outcome = Err(anyhow!("{error:#}\nWhat you sent after it is held. /queue run sends it."));
            }
            conversation.unpause();
            outcome
        })
    }

    pub(super) async fn mode(&self, asker: &Asker, project: &ProjectId, wanted: &str) -> Result<Reply> {
        let settings = self.settings(asker, project).await?;
        let modes =
            settings.iter().find(|setting| setting.key == Setting::MODE).context("This agent offers no modes.")?;
        match wanted {
            "" => Ok(Reply::menu(current(modes), MenuKind::List, choices(modes, project, "/mode"))),
            _ => self.set(project, modes, wanted).await,
        }
    }

    /// `/model` lists the models and the other options; `/model effort` lists one of those.
    pub(super) async fn model(&self, asker: &Asker, project: &ProjectId, argument: &str) -> Result<Reply> {
        let settings = self.settings(asker, project).await?;
        let mut others =
            settings.iter().filter(|setting| ![Setting::MODE, Setting::MODEL].contains(&setting.key.as_str()));
        let models = settings.iter().find(|setting| setting.key == Setting::MODEL);
        let (word, value) = argument.split_once(' ').unwrap_or((argument, ""));
        if argument.is_empty() {
            let option =
                |it: &Setting| Choice::new(current(it), "…", Request::input(project, format!("/model {}", it.key)));
            let all: Vec<_> =
                models.iter().flat_map(|it| choices(it, project, "/model")).chain(others.map(option)).collect();
            ensure!(!all.is_empty(), "This agent offers no models or options.");
            return Ok(Reply::menu(models.map_or("Options".to_owned(), current), MenuKind::List, all));
        }
        match others.find(|setting| setting.key.eq_ignore_ascii_case(word)) {
            Some(it) if value.is_empty() => {
                Ok(Reply::menu(current(it), MenuKind::List, choices(it, project, &format!("/model {}", it.key))))
            }
            Some(it) => self.set(project, it, value).await,
            None => self.set(project, models.context("This agent offers no models.")?, argument).await,
        }
    }

    async fn settings(&self, asker: &Asker, project: &ProjectId) -> Result<Vec<Setting>> {
        self.ready_agent(project, asker).await?;
        Ok(self.core().tab(project)?.conversation.settings().to_vec())
    }

    /// Sets a value, and remembers it for the project's later sessions.
    async fn set(&self, project: &ProjectId, setting: &Setting, wanted: &str) -> Result<Reply> {
        let wanted = unquote(wanted);
        let is_wanted =
            |value: &&SettingValue| value.id.eq_ignore_ascii_case(wanted) || value.name.eq_ignore_ascii_case(wanted);
        let value =
            setting.values.iter().find(|value| value.id == wanted).or_else(|| setting.values.iter().find(is_wanted));
        let value = value.with_context(|| {
            let offered: Vec<_> = setting.values.iter().map(|value| value.id.as_str()).collect();
            format!("No {} \"{wanted}\". This agent offers: {}", setting.name.to_lowercase(), offered.join(", "))
        })?;
        let (done, outcome) = oneshot::channel();
        if let Some(agent) = &self.core().tab(project)?.agent {
            agent.tell(AgentRequest::Set { key: setting.key.clone(), value: value.id.clone(), done });
        }
        outcome.await.context("The agent stopped before it took the change.")?.map_err(|reason| anyhow!(reason))?;
        self.with(|core| {
            let mut known = core.recall(&core.tab(project)?.project);
            known.preferences.choices.insert(setting.key.clone(), value.id.clone());
            known.usage.times = known.usage.times.max(1);
            core.remember(known);
            Ok(Reply::done(format!("{}: {}", setting.name, value.id)))
        })
    }
}

fn current(setting: &Setting) -> String {
    format!("{}: {}", setting.name, setting.current)
}

fn choices(setting: &Setting, project: &ProjectId, command: &str) -> Vec<Choice> {
    let choice = |value: &SettingValue| {
        let about = if value.about.is_empty() { &value.name } else { &value.about };
        Choice::new(&value.id, about, Request::input(project, format!("{command} {}", value.id)))
    };
    setting.values.iter().map(choice).collect()
}
