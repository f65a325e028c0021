//! The extra checks of `friday doctor` on macOS: the privacy settings, the Keychain and the Option key.

use std::env;
use std::path::PathBuf;

use super::service::unit_file;
use crate::model::Paths;
use crate::store;
use crate::util::files::shell_dir;
use crate::util::macos::{PRIVACY_ADVICE, Platform, is_protected, privacy_problem};

/// The facts about this Mac that the macOS checks of `friday doctor` use.
#[derive(Default)]
pub struct Setup {
    /// The projects in folders that macOS lets a program read only with the user's permission.
    protected: Vec<PathBuf>,
    /// An error message for each protected project that this process cannot read.
    blocked: Vec<String>,
    uses_claude: bool,
    is_over_ssh: bool,
    has_service: bool,
    /// The value of `TERM_PROGRAM`.
    terminal: String,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Failed {
        topic: &'static str,
        text: String,
    },
    /// A likely problem that this process cannot check.
    Unchecked {
        topic: &'static str,
        text: String,
    },
}

impl Setup {
    /// Collects the facts about this Mac. Returns `None` on other operating systems. `agent` is the agent's name or
    /// command line.
    pub fn read(paths: &Paths, agent: &str) -> Option<Self> {
        if Platform::CURRENT != Platform::MacOs {
            return None;
        }
        // An error is ignored here, because the doctor's database check reports it.
        let recent = store::peek(&paths.database(), store::projects::recent).unwrap_or_default();
        let mut protected: Vec<_> = recent.iter().map(|it| it.project.id.path().to_owned()).collect();
        protected.extend(shell_dir().ok().filter(|dir| !protected.contains(dir)));
        protected.retain(|dir| is_protected(Platform::MacOs, dir, &paths.home));
        Some(Self {
            blocked: protected.iter().filter_map(|dir| privacy_problem(dir)).collect(),
            protected,
            uses_claude: agent.contains("claude"),
            is_over_ssh: env::var_os("SSH_CONNECTION").is_some(),
            has_service: unit_file(paths).exists(),
            terminal: env::var("TERM_PROGRAM").unwrap_or_default(),
        })
    }

    pub fn findings(&self) -> Vec<Finding> {
        [self.privacy(), self.keychain(), Some(self.option_key())]
            .into_iter()
            .flatten()
            .collect()
    }

    fn privacy(&self) -> Option<Finding> {
        let topic = "privacy";
        if let Some(text) = self.blocked.first().cloned() {
            return Some(Finding::Failed { topic, text });
        }
        // This process can read the protected projects, but it has the terminal's permissions. The background process
        // may lack those permissions, so warn the user anyway.
        let dir = self.protected.first()?.display();
        let text = format!(
            "macOS protects \"{dir}\", so Friday's background process may get \"Operation not permitted\" there. If it \
             does: {PRIVACY_ADVICE}"
        );
        Some(Finding::Unchecked { topic, text })
    }

    fn keychain(&self) -> Option<Finding> {
        let advice = if !self.uses_claude {
            return None;
        } else if self.is_over_ssh {
            "which is locked over ssh. If Claude says \"Not logged in\", run `friday stop` and `security \
             unlock-keychain`, then start Friday again."
        } else if self.has_service {
            "which a launchd service cannot always use. If Claude says \"Not logged in\", run `friday service \
             uninstall` and start Friday from a terminal, or give the service a token from `claude setup-token` in \
             CLAUDE_CODE_OAUTH_TOKEN."
        } else {
            return None;
        };
        Some(Finding::Unchecked {
            topic: "keychain",
            text: format!("Claude keeps its login in the Keychain, {advice}"),
        })
    }

    fn option_key(&self) -> Finding {
        let advice = match self.terminal.as_str() {
            "Apple_Terminal" => "turn on Settings > Profiles > Keyboard > Use Option as Meta key",
            "iTerm.app" => "set Settings > Profiles > Keys > Left Option key to Esc+",
            "ghostty" => "set `macos-option-as-alt = true`",
            "vscode" => "turn on `terminal.integrated.macOptionIsMeta`",
            _ => "set your terminal to send Option as Alt or Meta",
        };
        Finding::Unchecked {
            topic: "keys",
            text: format!("Friday's Alt keys use Option. If Option types a character instead, {advice}."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn says(setup: &Setup, words: &str) -> bool {
        format!("{:?}", setup.findings()).contains(words)
    }

    #[test]
    fn a_protected_project_is_named_and_fails_only_if_it_is_blocked() {
        let mut setup = Setup::default();
        assert_eq!(setup.privacy(), None);
        setup.protected.push("/Users/ada/Desktop/app".into());
        assert!(matches!(setup.privacy(), Some(Finding::Unchecked { .. })));
        assert!(says(&setup, "Desktop/app") && says(&setup, "Privacy & Security"));
        setup.blocked.push("Cannot read it.".into());
        assert!(matches!(setup.privacy(), Some(Finding::Failed { .. })));
    }

    #[test]
    fn the_keychain_is_named_for_claude_over_ssh_or_under_launchd() {
        let mut setup = Setup {
            uses_claude: true,
            ..Setup::default()
        };
        assert_eq!(setup.keychain(), None);
        setup.has_service = true;
        assert!(says(&setup, "claude setup-token"));
        setup.is_over_ssh = true;
        assert!(says(&setup, "security unlock-keychain"));
        setup.uses_claude = false;
        assert_eq!(setup.keychain(), None);
    }

    #[test]
    fn the_advice_on_the_option_key_fits_the_terminal() {
        let mut setup = Setup::default();
        assert!(says(&setup, "as Alt or Meta"));
        setup.terminal = "iTerm.app".into();
        assert!(says(&setup, "Esc+"));
    }
}
