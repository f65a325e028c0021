//! What an agent lets the user choose.

use serde::{Deserialize, Serialize};

/// A choice that the agent offers, such as its mode or model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// [`Setting::MODE`], [`Setting::MODEL`], or the agent's own id.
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
    /// A mode in which the agent may do anything unasked.
    pub is_unguarded: bool,
}

impl Setting {
    pub const MODE: &str = "mode";
    pub const MODEL: &str = "model";

    /// The value after the current one. A key that goes round must never pass through an unguarded one.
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSlashCommand {
    pub name: String,
    pub about: String,
}

/// A program that needs the user's terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TerminalLogin {
    pub program: String,
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    pub dir: String,
}
