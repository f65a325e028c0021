//! The permission rules that Claude saves when the user answers "Yes, and don't ask again".
//!
//! Claude writes them into a file of the project. Friday remembers which rules came from the user's answers, so that a file
//! with only those rules needs no trust.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::git;

/// The file in which Claude saves permission rules. In a linked worktree, Claude also reads the main checkout's copy.
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub type Rules = BTreeSet<String>;

/// A settings file that has nothing but permission rules. Any other key makes parsing fail.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnlyRules {
    #[serde(rename = "$schema")]
    _schema: Option<IgnoredAny>,
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Permissions {
    allow: Rules,
    ask: Rules,
    deny: Rules,
}

/// Returns true if `file` contains at least one of the permission rules in `own`, and nothing else.
pub fn has_only(file: &Path, own: &Rules) -> bool {
    let Some(Permissions { allow, ask, deny }) = read(file) else {
        return false;
    };
    !allow.is_empty() && allow.is_subset(own) && ask.is_empty() && deny.is_empty()
}

fn read(file: &Path) -> Option<Permissions> {
    let settings: OnlyRules = serde_json::from_str(&git::read_small_file(file)?).ok()?;
    Some(settings.permissions)
}

/// Returns the permission rules from every file in which Claude can save a rule for the project `dir`.
pub fn saved_in(dir: &Path) -> Rules {
    let top = git::checkout_top(dir).unwrap_or(dir);
    let mut folders = BTreeSet::from([dir, top].map(PathBuf::from));
    folders.extend(git::main_checkout(top));
    folders
        .into_iter()
        .filter_map(|folder| read(&folder.join(LOCAL_SETTINGS)))
        .flat_map(|permissions| permissions.allow)
        .collect()
}

/// Returns true if `rule` matches the text `shown`, which the user saw in a question. For example, for the rule
/// `Bash(git tag *)`, `shown` must mention `git tag`.
///
/// This check is needed because Claude does not say which rule an answer adds. The approved command, such as `git
/// pull`, could also add rules to the settings file.
pub fn is_about(rule: &str, shown: &str) -> bool {
    // A rule that is only a tool's name allows every use of that tool. The user's answer never adds such a rule for the
    // tools below, so the rule must have come from somewhere else.
    if ["Bash", "Edit", "MultiEdit", "NotebookEdit", "Read", "Write"].contains(&rule) {
        return false;
    }
    let subject = rule.split_once('(').map_or(rule, |(_, pattern)| pattern);
    let subject = words(subject.strip_prefix("domain:").unwrap_or(subject)).concat();
    let shown = words(shown);
    !subject.is_empty() && (0..shown.len()).any(|start| starts_with_words(&shown[start..], &subject))
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Returns true if joining the first few `words` gives exactly `subject`. Only whole words count, so the word `push`
/// does not match the subject `sh`.
fn starts_with_words(words: &[String], mut subject: &str) -> bool {
    for word in words {
        match subject.strip_prefix(word.as_str()) {
            Some("") => return true,
            Some(rest) => subject = rest,
            None => return false,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_must_be_about_what_was_shown() {
        for (rule, shown) in [
            ("Bash(git tag *)", "git commit && git tag v1"),
            ("Bash(npm test:*)", "npm test -- --watch"),
            (r#"Bash(python3 -c "print\(1\)")"#, r#"python3 -c "print(1)""#),
            ("WebFetch(domain:docs.rs)", "Yes, and don't ask again for docs.rs"),
            ("WebSearch", "Yes, and don't ask again for Web Search"),
        ] {
            assert!(is_about(rule, shown), "{rule}");
        }
        for rule in ["Bash(*)", "Bash", "Bash(curl *)", "Bash(git push *)"] {
            assert!(!is_about(rule, "git pull"), "{rule}");
        }
        for rule in ["Bash(sh *)", "Bash(rm *)", "Edit"] {
            assert!(
                !is_about(rule, "npm run format; git commit --no-edit; git push"),
                "{rule}"
            );
        }
    }
}
