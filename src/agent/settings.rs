//! The modes, models and options that a session offers. Agents list them under `modes`, `models` or `configOptions`.

use agent_client_protocol::v1::schema as acp;
use serde::Deserialize;

use super::catalog::Modes;
use crate::model::{Setting, SettingValue};
use crate::util::text::excerpt;

/// The request that changes a setting.
#[derive(Clone, PartialEq)]
pub enum Setter {
    ConfigOption(acp::SessionConfigId),
    Mode,
    Model,
}

#[derive(Default)]
pub struct Settings(Vec<(Setting, Setter)>);

/// The `models` field of a session response. ACP has removed this field, but Gemini still uses it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Models {
    current_model_id: String,
    available_models: Vec<Model>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    model_id: String,
    name: String,
    description: Option<String>,
}

impl Settings {
    /// Reads the settings from the response to a request that opened a session.
    pub fn offered_in(response: &serde_json::Value) -> Self {
        let mut settings = Self::default();
        if let Ok(models) = Models::deserialize(&response["models"]) {
            let values = models
                .available_models
                .iter()
                .map(|it| value(&it.model_id, &it.name, &it.description));
            settings.0.push((
                setting(Setting::MODEL, "Model", &models.current_model_id, values),
                Setter::Model,
            ));
        }
        if let Ok(modes) = acp::SessionModeState::deserialize(&response["modes"]) {
            let values = modes
                .available_modes
                .iter()
                .map(|it| value(&it.id, &it.name, &it.description));
            settings.0.push((
                setting(Setting::MODE, "Mode", &modes.current_mode_id, values),
                Setter::Mode,
            ));
        }
        let options = response["configOptions"].as_array().into_iter().flatten();
        settings.replace_options(
            &options
                .flat_map(acp::SessionConfigOption::deserialize)
                .collect::<Vec<_>>(),
        );
        settings
    }

    /// Replaces all config options. If a setting is offered both as a config option and in the older `modes` or
    /// `models` field, the config option is used.
    pub fn replace_options(&mut self, options: &[acp::SessionConfigOption]) {
        let mut all: Vec<_> = options.iter().filter_map(from_option).collect();
        for (setting, setter) in self.0.drain(..) {
            let is_replaced = all.iter().any(|(new, _)| new.key == setting.key);
            if !is_replaced && !matches!(setter, Setter::ConfigOption(_)) {
                all.push((setting, setter));
            }
        }
        self.0 = all;
    }

    pub fn set_current(&mut self, key: &str, value: &str) {
        if let Some((setting, _)) = self.0.iter_mut().find(|(setting, _)| setting.key == key) {
            value.clone_into(&mut setting.current);
        }
    }

    pub fn get(&self, key: &str) -> Option<(Setting, Setter)> {
        self.0.iter().find(|(setting, _)| setting.key == key).cloned()
    }

    /// Returns the settings for clients. Each mode that may let the agent do anything without asking is marked.
    pub fn list(&self, modes: &Modes) -> Vec<Setting> {
        let mut settings: Vec<_> = self.0.iter().map(|(setting, _)| setting.clone()).collect();
        for setting in settings.iter_mut().filter(|setting| setting.key == Setting::MODE) {
            for mode in &mut setting.values {
                mode.is_unguarded = !modes.is_guarded(&mode.id);
            }
        }
        settings
    }
}

fn from_option(option: &acp::SessionConfigOption) -> Option<(Setting, Setter)> {
    let acp::SessionConfigKind::Select(select) = &option.kind else {
        return None;
    };
    let choices: Vec<_> = match &select.options {
        acp::SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
        acp::SessionConfigSelectOptions::Grouped(groups) => groups.iter().flat_map(|group| &group.options).collect(),
        _ => return None,
    };
    // Use fixed keys for the mode and the model, so that these keys are the same for every agent.
    let key = match option.category {
        Some(acp::SessionConfigOptionCategory::Mode) => Setting::MODE.to_owned(),
        Some(acp::SessionConfigOptionCategory::Model) => Setting::MODEL.to_owned(),
        _ => option.id.to_string(),
    };
    let values = choices
        .into_iter()
        .map(|choice| value(&choice.value, &choice.name, &choice.description));
    Some((
        setting(&key, &option.name, &select.current_value, values),
        Setter::ConfigOption(option.id.clone()),
    ))
}

fn setting(key: &str, name: &str, current: &impl ToString, values: impl Iterator<Item = SettingValue>) -> Setting {
    Setting {
        key: key.to_owned(),
        name: name.to_owned(),
        current: current.to_string(),
        values: values.collect(),
    }
}

fn value(id: &impl ToString, name: &str, about: &Option<String>) -> SettingValue {
    SettingValue {
        is_unguarded: false,
        id: id.to_string(),
        name: name.to_owned(),
        about: excerpt(about.as_deref().unwrap_or_default(), 120),
    }
}
