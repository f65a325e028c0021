//! Builds an agent's environment from the user's variables and those that the agent's profile adds.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Launch;
use super::catalog::Plugin;
use super::program::profile_of;
use crate::util::files::{Durability, create_private_dir, write_private};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct InlineSettings {
    plugin: Vec<Value>,
    permission: Map<String, Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

pub fn of(launch: &Launch) -> Result<BTreeMap<OsString, OsString>> {
    let profile = profile_of(&launch.command);
    let mut env: BTreeMap<OsString, OsString> = launch.env.iter().cloned().collect();
    for (name, value) in profile.env {
        env.entry(name.into()).or_insert_with(|| value.into());
    }
    // Codex refuses to start if its folder is missing, so a new account could never log in. The error of
    // `create_private_dir` is replaced, because it quotes the variable's value.
    if let Some(variable) = profile.login_variable
        && let Some((_, folder)) = launch.own_env.iter().find(|(name, _)| name == variable)
        && !folder.is_empty()
    {
        create_private_dir(Path::new(folder))
            .map_err(|error| anyhow!("Cannot create the folder that {variable} names: {}", error.root_cause()))?;
    }
    if let Some(plugin) = &profile.plugin {
        let file = launch.agents_dir.join(plugin.file_name);
        write_private(&file, plugin.source.as_bytes(), Durability::Cached)?;
        let own = env.get(OsStr::new(plugin.variable)).map(|own| own.to_string_lossy());
        let settings = with_plugin(own.as_deref().unwrap_or_default(), plugin, &file)?;
        env.insert(plugin.variable.into(), settings.into());
    }
    Ok(env)
}

/// Parses the JSON settings that the user has put into the variable `name`. An empty value gives the default settings.
pub fn parse_settings<T: Default + DeserializeOwned>(name: &str, value: &str) -> Result<T> {
    if value.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(value).with_context(|| {
        format!("The variable {name} does not contain valid JSON settings (correct or unset the variable)")
    })
}

fn with_plugin(own: &str, plugin: &Plugin, file: &Path) -> Result<String> {
    let mut settings: InlineSettings = parse_settings(plugin.variable, own)?;
    let address = url::Url::from_file_path(file)
        .ok()
        .context("The state folder's path is not absolute")?;
    settings.plugin.push(address.as_str().into());
    for (tool, action) in plugin.permissions {
        settings.permission.insert((*tool).to_owned(), (*action).into());
    }
    Ok(serde_json::to_string(&settings)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_users_own_inline_settings_are_kept() {
        let plugin = Plugin {
            file_name: "",
            source: "",
            variable: "CONFIG",
            permissions: &[("edi?", "ask")],
        };
        let own = r#"{"model": "m", "plugin": ["mine"], "permission": {"bash": "deny"}}"#;
        let merged = with_plugin(own, &plugin, Path::new("/a b/p.ts")).unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&merged).unwrap(),
            json!({"model": "m", "plugin": ["mine", "file:///a%20b/p.ts"], "permission": {"bash": "deny", "edi?": "ask"}})
        );
        assert!(
            with_plugin("{", &plugin, Path::new("/p"))
                .unwrap_err()
                .to_string()
                .starts_with("The variable CONFIG does not contain valid JSON")
        );
    }
}
