//! Reads the mode that the user has chosen in the agent's own settings.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::Launch;
use super::catalog::Profile;
use crate::util::process::off_thread;
use crate::util::shell::variable;

/// Returns the mode that the user's own file names, or `None` if the file names none or cannot be read.
///
/// The mode that a new session reports is of no use here, because a project's files can change it.
pub async fn preferred_mode(profile: &'static Profile, launch: &Launch) -> Option<String> {
    let preference = profile.mode_preference.as_ref()?;
    let folder = match variable(&launch.env, preference.variable) {
        Some(folder) => PathBuf::from(folder),
        None => launch.home.join(preference.default_folder),
    };
    // A relative path would lead to a file of the project.
    if !folder.is_absolute() {
        return None;
    }
    let read = move || {
        let text = fs::read(folder.join(preference.file_name)).ok()?;
        let settings: Value = serde_json::from_slice(&text).ok()?;
        Some(settings.pointer(preference.pointer)?.as_str()?.to_owned())
    };
    off_thread(read).await.ok()?
}
