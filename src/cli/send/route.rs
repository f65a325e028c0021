//! Decides which machine `friday send` talks to.

use anyhow::{Result, bail};

use super::args::Args;
use super::host::HostRoute;
use crate::cli::lookup::advice_for_unlisted_host;
use crate::client::Connector;
use crate::config::Config;
use crate::model::{Host, NamedMachine};

/// The way to the server. Only `Local` can start or restart a process on this machine.
pub enum Route {
    Local(Connector),
    Host(HostRoute),
}

impl Route {
    /// Returns the command that shows the user what the agents are doing.
    pub fn status_command(&self) -> &'static str {
        match self {
            Self::Local(_) => "friday status",
            Self::Host(_) => "friday",
        }
    }
}

/// Returns the host that `--project` or `--conversation` names, and the query of `--project` without that name.
pub fn named_machine(args: &Args, config: &Config) -> Result<(Option<Host>, Option<String>)> {
    let (machine, query) = match (&args.project, &args.conversation) {
        (Some(text), _) => {
            let (machine, query) = NamedMachine::split(text, &config.hosts);
            (machine, Some(query.to_owned()))
        }
        (None, Some(conversation)) => {
            let text = &conversation.text;
            let (machine, number) = NamedMachine::split(text, &config.hosts);
            if number.contains(':') {
                let advice = advice_for_unlisted_host(text).unwrap_or_default();
                bail!("There is no conversation \"{text}\". {advice}");
            }
            (machine, None)
        }
        (None, None) => (NamedMachine::Current, None),
    };
    Ok(match machine {
        NamedMachine::Remote(host) => (Some(host.clone()), query),
        NamedMachine::Local | NamedMachine::Current => (None, query),
    })
}

/// Removes the machine's name from the query of `/project`. Fails if the query names another machine than the one that
/// gets the command, because a server knows only its own projects.
pub fn on_same_machine(query: &str, host: Option<&Host>, config: &Config) -> Result<String> {
    match NamedMachine::split(query, &config.hosts) {
        (NamedMachine::Current, rest) => Ok(rest.to_owned()),
        (NamedMachine::Local, rest) if host.is_none() => Ok(rest.to_owned()),
        (NamedMachine::Remote(named), rest) if host == Some(named) => Ok(rest.to_owned()),
        _ => bail!(
            "A script cannot switch to another machine. To send text there, run `friday send --project {query} TEXT`. \
             To work there, run `friday {query}`."
        ),
    }
}
