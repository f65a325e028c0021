//! Sets the mode, the model and the other options of a session.

use std::collections::BTreeMap;
use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema as acp;
use serde_json::json;
use tokio::time::timeout;

use super::Launch;
use super::catalog::Modes;
use super::connection::Connection;
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::preferred_mode::preferred_mode;
use super::program::profile_of;
use super::settings::Setter;
use crate::model::{AgentEvent, Level, Setting, TaskEdits};

const SETTING_LIMIT: Duration = Duration::from_secs(10);

pub struct Chooser<'a> {
    pub connection: &'a Connection,
    pub inbox: &'a AgentInbox,
    pub session: &'a acp::SessionId,
}

impl Chooser<'_> {
    /// Applies the user's choices to a session that has just opened.
    pub async fn start(&self, launch: &Launch) -> Result<(), Failure> {
        if launch.is_read_only() {
            return self.start_reviewer(launch).await;
        }
        let is_new = launch.resume.is_none() && launch.fork.is_none();
        let mut choices = launch.choices.clone();
        if !choices.contains_key(Setting::MODE)
            && let Some(mode) = preferred_mode(self.inbox.profile(), launch).await
        {
            if self.inbox.profile().modes.is_guarded(&mode) {
                choices.insert(Setting::MODE.to_owned(), mode);
            } else if is_new {
                let text = format!(
                    "The agent's own settings select the mode \"{mode}\", but Friday never starts in that mode \
                     automatically. To choose a mode, run /mode or set `mode` in Friday's settings."
                );
                self.inbox.report(AgentEvent::Notice(Level::Info, text)).await;
            }
        }
        if launch.edits == TaskEdits::Allowed && !self.allow_edits(&mut choices) && is_new {
            let text = "This agent has no mode that allows only edits, so this task may ask before it edits a file.";
            self.inbox
                .report(AgentEvent::Notice(Level::Info, text.to_owned()))
                .await;
        }
        self.apply(&choices).await?;
        if is_new && !self.can_ask_first(launch) {
            let text = "Friday cannot make this agent ask for permission. The agent may edit files and run commands \
                        without your approval.";
            self.warn(text.to_owned()).await;
        }
        Ok(())
    }

    /// Replaces a mode that asks before each edit with the mode that allows edits. Any other mode stays, such as one
    /// that only plans. Returns false if the agent does not offer a mode that allows edits.
    fn allow_edits(&self, choices: &mut BTreeMap<String, String>) -> bool {
        let profile = self.inbox.profile();
        let Some((modes, _)) = self.inbox.setting(Setting::MODE) else {
            return false;
        };
        let chosen = choices.get(Setting::MODE).and_then(|mode| modes.find(mode));
        if chosen.is_some_and(|mode| !profile.modes.asking().contains(&mode.id.as_str())) {
            return true;
        }
        let is_offered = modes.offers(profile.editing_mode);
        if is_offered {
            choices.insert(Setting::MODE.to_owned(), profile.editing_mode.to_owned());
        }
        is_offered
    }

    /// Sets a reviewer's mode. Fails unless the agent confirms that mode, because an agent's first mode may allow edits.
    async fn start_reviewer(&self, launch: &Launch) -> Result<(), Failure> {
        let profile = self.inbox.profile();
        let wanted = match &profile.reviewer.mode {
            Some(mode) => std::slice::from_ref(mode),
            None if self.can_ask_first(launch) => profile.modes.asking(),
            None => &[],
        };
        let modes = || self.inbox.setting(Setting::MODE).map(|(modes, _)| modes);
        if let Some(mode) = wanted
            .iter()
            .find(|mode| modes().is_some_and(|modes| modes.offers(mode)))
        {
            let mut choices = launch.choices.clone();
            choices.insert(Setting::MODE.to_owned(), (*mode).to_owned());
            self.apply(&choices).await?;
            if modes().is_some_and(|modes| modes.current == *mode) {
                return Ok(());
            }
        }
        let reason = "Friday cannot put this agent in a mode that keeps it from changing files, so the agent got no \
                      prompt. Name another agent, as in /critique claude.";
        Err(Failure::Other(reason.to_owned()))
    }

    fn can_ask_first(&self, launch: &Launch) -> bool {
        let profile = self.inbox.profile();
        if profile.edits_through_friday.is_some() && !self.inbox.files.is_offered() {
            return false;
        }
        match profile.modes {
            // This agent asks for approval only if Friday's plugin is loaded. Friday chooses the plugin from the
            // command line. So check the profile of the command line, not the profile of the name that the agent
            // reported.
            Modes::AllAsk => profile_of(&launch.command).plugin.is_some(),
            Modes::Listed { asking, .. } => {
                let offered = self.inbox.setting(Setting::MODE);
                offered.is_some_and(|(modes, _)| asking.iter().any(|mode| modes.offers(mode)))
            }
        }
    }

    /// Restores the settings of a session that the agent lost and that Friday has opened again.
    pub async fn restore(&self, settings: Vec<Setting>) -> Result<(), Failure> {
        let choices = settings.into_iter().map(|setting| (setting.key, setting.current));
        self.apply(&choices.collect()).await
    }

    /// Applies the user's choices. The model is set first, because it decides which other options exist. The mode is
    /// set last.
    async fn apply(&self, choices: &BTreeMap<String, String>) -> Result<(), Failure> {
        let mut options: Vec<_> = choices.iter().filter(|(key, _)| *key != Setting::MODE).collect();
        options.sort_by_key(|(key, _)| *key != Setting::MODEL);
        for (key, value) in options {
            let differs = self
                .inbox
                .setting(key)
                .is_some_and(|(it, _)| it.offers(value) && it.current != *value);
            if differs && let Err(failure) = self.set(key, value).await {
                self.warn(format!("Cannot set {key} to {value}. {}", failure.message()))
                    .await;
            }
        }
        // The agent may have warned that the resumed session has a different model than before. Friday has tried to set
        // the chosen model since then, so show the warning only if the current model is not the chosen one.
        if let Some(warning) = self.inbox.take_model_warning() {
            let model = self.inbox.setting(Setting::MODEL).map(|(models, _)| models.current);
            if model.as_ref() != choices.get(Setting::MODEL) {
                self.warn(warning).await;
            }
        }
        let Some((modes, _)) = self.inbox.setting(Setting::MODE) else {
            return Ok(());
        };
        let chosen = choices.get(Setting::MODE).map(String::as_str);
        if let Some(mode) = chosen.filter(|mode| modes.find(mode).is_none()) {
            self.warn(format!(
                "This agent has no mode \"{mode}\". Run /mode to list its modes."
            ))
            .await;
        }
        let asking = self.inbox.profile().modes.asking().iter().copied();
        let chosen = chosen.and_then(|mode| modes.find(mode)).map(|mode| mode.id.as_str());
        // Return an error if the mode cannot be set, instead of only warning. The agent would otherwise stay in its
        // default mode, which may edit files without asking.
        match chosen.into_iter().chain(asking).find(|mode| modes.offers(mode)) {
            Some(mode) => self.set(Setting::MODE, mode).await,
            None => Ok(()),
        }
    }

    async fn warn(&self, text: String) {
        self.inbox.report(AgentEvent::Notice(Level::Warning, text)).await;
    }

    async fn set(&self, key: &str, value: &str) -> Result<(), Failure> {
        let Some((_, setter)) = self.inbox.setting(key) else {
            return Err(Failure::Other(format!("The agent no longer offers \"{key}\".")));
        };
        let request = match setter {
            Setter::ConfigOption(option) => {
                let request = acp::SetSessionConfigOptionRequest::new(self.session.clone(), option, value);
                let options = self.connection.send_request(request).block_task().await?.config_options;
                self.inbox
                    .change_settings(|settings| settings.replace_options(&options))
                    .await;
                return Ok(());
            }
            Setter::Mode => {
                UntypedMessage::new("session/set_mode", json!({"sessionId": self.session, "modeId": value}))?
            }
            Setter::Model => UntypedMessage::new(
                "session/set_model",
                json!({"sessionId": self.session, "modelId": value}),
            )?,
        };
        self.connection.send_request(request).block_task().await?;
        self.inbox
            .change_settings(|settings| settings.set_current(key, value))
            .await;
        Ok(())
    }

    pub async fn change(&self, key: &str, value: &str) -> Result<(), String> {
        match timeout(SETTING_LIMIT, self.set(key, value)).await {
            Ok(outcome) => outcome.map_err(|failure| failure.message()),
            Err(_) => Err("The agent did not confirm the change in time. Try again.".to_owned()),
        }
    }
}
