//! Reads the mode that the user has chosen in the agent's own settings.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::Launch;
use super::catalog::Profile;
use crate::util::process::off_thread;
use crate::util::shell::variable;

/// Returns the mode that is set in the user's settings file for the agent. Returns `None` if the file sets no mode or
/// cannot be read.
///
/// Friday does not use the mode that a new session reports, because a project's files can change that mode.
pub async fn preferred_mode(profile: &'static Profile, launch: &Launch) -> Option<String> {
    let preference = profile.mode_preference.as_ref()?;
    let folder = match variable(&launch.env, preference.variable) {
        Some(folder) => PathBuf::from(folder),
        None => launch.home.join(preference.default_folder),
    };
    // Reject a relative path, because it would refer to a file inside the project.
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
