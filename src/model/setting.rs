//! The settings, slash commands and logins that an agent offers.

use serde::{Deserialize, Serialize};

/// A choice that the agent offers, such as its mode or model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// The setting's key: [`Setting::MODE`], [`Setting::MODEL`], or the agent's own id for it.
    pub key: String,
    pub name: String,
    pub current: String,
    pub values: Vec<SettingValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingValue {
    pub id: String,
    pub name: String,
    pub about: String,
    /// True for a mode that lets the agent do anything without asking, and for a mode that Friday does not know.
    pub is_unguarded: bool,
}

impl Setting {
    pub const MODE: &str = "mode";
    pub const MODEL: &str = "model";

    /// Returns the value after the current one, wrapping around at the end.
    ///
    /// Values with `is_unguarded` set are skipped, so that the key that cycles through modes cannot turn approvals off
    /// by accident.
    pub fn next_value(&self) -> Option<&SettingValue> {
        let from_current = self.values.iter().skip_while(|value| value.id != self.current);
        from_current
            .skip(1)
            .chain(&self.values)
            .find(|value| !value.is_unguarded)
    }

    pub fn offers(&self, id: &str) -> bool {
        self.values.iter().any(|value| value.id == id)
    }

    /// Finds a value by its id or its name. An exact match of the id is preferred. Otherwise, letter case is ignored.
    pub fn find(&self, wanted: &str) -> Option<&SettingValue> {
        let is_named =
            |value: &&SettingValue| value.id.eq_ignore_ascii_case(wanted) || value.name.eq_ignore_ascii_case(wanted);
        let exact = self.values.iter().find(|value| value.id == wanted);
        exact.or_else(|| self.values.iter().find(is_named))
    }

    pub fn current_value(&self) -> Option<&SettingValue> {
        self.values.iter().find(|value| value.id == self.current)
    }

    pub fn current_label(&self) -> &str {
        self.current_value().map_or(&self.current, SettingValue::label)
    }

    /// Returns the name of the current value, as the status line and `/status` show it.
    ///
    /// The name "Default (recommended)" does not identify a model, so that model's name is taken from the start of its
    /// description.
    pub fn current_name(&self) -> &str {
        let Some(value) = self.current_value().filter(|_| self.key == Self::MODEL) else {
            return self.current_label();
        };
        match value.about.split(" · ").next() {
            Some(model) if value.id == "default" && !model.is_empty() => model,
            _ => &value.name,
        }
    }

    /// Shortens an id that is a URL to the word after its `#`. Use this where the value's name is not known.
    pub fn short_id(id: &str) -> &str {
        match id.rsplit_once('#') {
            Some((address, word)) if is_url(address) => word,
            _ => id,
        }
    }
}

impl SettingValue {
    /// Returns what the user sees and types for this value: its id, or its name if the id is a URL.
    pub fn label(&self) -> &str {
        if is_url(&self.id) { &self.name } else { &self.id }
    }
}

fn is_url(id: &str) -> bool {
    id.contains("://")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSlashCommand {
    pub name: String,
    pub about: String,
    /// The arguments that the command takes, as the agent describes them. It is empty if the agent names none.
    pub arguments: String,
}

/// A login command that must run in the user's terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TerminalLogin {
    pub program: String,
    pub arguments: Vec<String>,
    /// The variables to set. An empty value removes the variable.
    pub env: Vec<(String, String)>,
    pub dir: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_model_is_named_by_its_description_and_a_mode_by_its_id() {
        let setting = |key: &str| Setting {
            key: key.to_owned(),
            name: key.to_owned(),
            current: "default".to_owned(),
            values: vec![SettingValue {
                id: "default".to_owned(),
                name: "Default (recommended)".to_owned(),
                about: "Opus · Best for complex tasks".to_owned(),
                is_unguarded: false,
            }],
        };
        assert_eq!(setting(Setting::MODEL).current_name(), "Opus");
        assert_eq!(setting(Setting::MODE).current_name(), "default");
    }
}
