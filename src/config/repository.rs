//! `.friday.toml`: the commands that a repository has for its worktrees.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::file;

const SIZE_LIMIT: u64 = 64 << 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryConfig {
    pub setup: Option<String>,
    pub check: Option<String>,
}

impl RepositoryConfig {
    pub fn load(main_checkout: &Path) -> Result<Self> {
        let path = main_checkout.join(".friday.toml");
        // A repository can hold a link to anything.
        let is_fit = path
            .metadata()
            .ok()
            .is_none_or(|found| found.is_file() && found.len() <= SIZE_LIMIT);
        ensure!(
            is_fit,
            "\"{}\" must be a file of up to 64 KiB. Put long commands in a script.",
            path.display()
        );
        let Self { setup, check } = file::load(&path)?;
        let clean = |command: Option<String>| {
            Some(command?.replace("\r\n", "\n").trim().to_owned()).filter(|it| !it.is_empty())
        };
        Ok(Self {
            setup: clean(setup),
            check: clean(check),
        })
    }
}
