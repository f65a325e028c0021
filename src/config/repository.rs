//! `.friday.toml`: the commands that a repository has for its worktrees.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::file;

/// Its commands have to fit one argument of a shell.
const LIMIT_KIB: u64 = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryConfig {
    pub setup: Option<String>,
    pub check: Option<String>,
}

impl RepositoryConfig {
    pub fn load(main_checkout: &Path) -> Result<Self> {
        let Self { setup, check } = file::load(&main_checkout.join(".friday.toml"), LIMIT_KIB)?;
        let clean = |command: Option<String>| {
            Some(command?.replace("\r\n", "\n").trim().to_owned()).filter(|it| !it.is_empty())
        };
        Ok(Self {
            setup: clean(setup),
            check: clean(check),
        })
    }
}
