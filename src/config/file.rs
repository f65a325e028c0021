//! Reads a TOML settings file. A missing file gives the default settings.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;

use super::mistakes::{self, Mistake};

/// The contents of a settings file.
pub trait Settings: DeserializeOwned + Default {
    /// Checks for a mistake that parsing cannot detect, because the wrong value has the right type.
    fn mistake(&self) -> Option<Mistake> {
        None
    }
}

pub fn load<T: Settings>(file: &Path, limit_kib: u64) -> Result<T> {
    let name = file.display();
    // The path may be a link to a pipe, a device or a huge file, so check it before reading.
    let is_small_file = file
        .metadata()
        .ok()
        .is_none_or(|found| found.is_file() && found.len() <= limit_kib << 10);
    ensure!(
        is_small_file,
        "\"{name}\" must be a file of up to {limit_kib} KiB. Put long commands in a script."
    );
    match fs::read_to_string(file) {
        Ok(text) => parse(&text)
            .map_err(|problem| anyhow!("Bad setting in \"{name}\", {problem}\nCorrect that line or remove it.")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("\"{name}\" is not a UTF-8 text file. Open it in an editor, and save it as plain text in UTF-8.")
        }
        Err(error) => bail!("Cannot read \"{name}\": {error}."),
    }
}

pub fn parse<T: Settings>(text: &str) -> Result<T, String> {
    let settings: T = toml::from_str(text).map_err(|error| mistakes::explain::<T>(text, &error))?;
    match settings.mistake() {
        Some(mistake) => Err(mistake.describe(text)),
        None => Ok(settings),
    }
}
