//! Other machines, and the `host:` prefix that names them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::Deserialize;

use crate::util::text::unquote;

/// The prefix that names the machine that the client runs on, as in `local:api`.
pub const LOCAL: &str = "local";

/// An ssh destination from the `hosts` setting, such as `devbox` or `me@devbox.example`.
///
/// It is safe to use as an argument of `ssh` and as a file name. It contains no colon, so it can prefix a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(Arc<str>);

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns `host:text`. The terminal names a remote project in this way, as in `devbox:/home/me/api`.
    pub fn qualify(&self, text: &str) -> String {
        format!("{self}:{text}")
    }

    /// Removes this host's prefix. Returns `None` if `text` does not start with that prefix.
    pub fn unqualify<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.strip_prefix(self.as_str())?.strip_prefix(':')
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name == LOCAL {
            return Err(format!(
                "\"{LOCAL}\" is the name of this machine. Give the host another name in ~/.ssh/config"
            ));
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-@+".contains(c);
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if !starts_well || !name.chars().all(is_allowed) {
            return Err(format!(
                "{name:?} is not a host such as \"devbox\" or \"me@devbox\". Put ports and other options in \
                 ~/.ssh/config"
            ));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The machine that a typed project name asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedMachine<'a> {
    /// The text has no prefix, so it means the machine of the current project.
    Current,
    Local,
    Remote(&'a Host),
}

impl<'a> NamedMachine<'a> {
    /// Splits a text such as `devbox:api` into the machine and the rest.
    ///
    /// Only `local:` and the names in `hosts` count as prefixes, because a folder's name may contain a colon too. If
    /// there are no hosts, no text has a prefix.
    pub fn split<'t>(text: &'t str, hosts: impl IntoIterator<Item = &'a Host>) -> (Self, &'t str) {
        let mut hosts = hosts.into_iter().peekable();
        let Some((prefix, rest)) = unquote(text).split_once(':') else {
            return (Self::Current, text);
        };
        if hosts.peek().is_some() && prefix.eq_ignore_ascii_case(LOCAL) {
            return (Self::Local, rest);
        }
        match hosts.find(|host| host.as_str().eq_ignore_ascii_case(prefix)) {
            Some(host) => (Self::Remote(host), rest),
            None => (Self::Current, text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_cannot_be_an_option_a_command_or_a_path() {
        for name in ["devbox", "me@dev-1.example", "10.0.0.2"] {
            assert_eq!(name.parse::<Host>().unwrap().as_str(), name);
        }
        for name in ["", "-oProxyCommand=x", "a b", "a;b", "a:22", "..", "a/b", "local"] {
            assert!(name.parse::<Host>().is_err(), "{name}");
        }
    }

    #[test]
    fn only_a_known_prefix_names_a_machine() {
        let hosts: [Host; 1] = ["devbox".parse().unwrap()];
        let split = |text| NamedMachine::split(text, &hosts);
        assert_eq!(split("devbox:api"), (NamedMachine::Remote(&hosts[0]), "api"));
        assert_eq!(split(" 'Devbox:~/a b' "), (NamedMachine::Remote(&hosts[0]), "~/a b"));
        assert_eq!(split("local:api"), (NamedMachine::Local, "api"));
        assert_eq!(split("notes:old"), (NamedMachine::Current, "notes:old"));
        assert_eq!(
            NamedMachine::split("local:api", []),
            (NamedMachine::Current, "local:api")
        );
    }
}
