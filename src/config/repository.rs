//! Reads `.friday.toml`, in which a repository names the commands that set up and check its worktrees.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::file;

/// The size limit of the file. It is low because each command is passed to a shell as a single argument.
const LIMIT_KIB: u64 = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryConfig {
    pub setup: Option<String>,
    pub check: Option<String>,
}

impl file::Settings for RepositoryConfig {}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_in_plain_words() {
        for (line, cause) in [
            ("check = “cargo test”", "curly quotes"),
            ("check = cargo test --all", "write check = \"cargo test --all\""),
            ("check = \"grep '\\d' log\"", "backslash"),
            ("check: FOO=1 make", "NAME = VALUE"),
            ("check = [\"make\", \"test\"]", "expected text in quotes"),
            ("test = \"make\"", "unknown setting `test`, expected `setup` or `check`"),
        ] {
            let problem = file::parse::<RepositoryConfig>(line).unwrap_err();
            assert!(problem.starts_with("line 1: ") && problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn curly_quotes_inside_a_command_are_kept() {
        let config = file::parse::<RepositoryConfig>("check = \"echo “hi”\"").unwrap();
        assert_eq!(config.check.unwrap(), "echo “hi”");
    }
}
