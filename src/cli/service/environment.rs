//! Chooses which of the shell's environment variables are written into the service's definition. By default, a service
//! gets almost no environment variables.

use std::env;
use std::path::{Path, PathBuf};

use crate::cli::log::LOG_VARIABLE;
use crate::cli::output::eprint_line;

/// The environment variables that are always written into the service's definition. The service needs them to find the
/// agent, the agent's login, the network and the same state folder as the terminal. None of these variables contains a
/// secret.
const PLAIN: [&str; 19] = [
    LOG_VARIABLE,
    "HOME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_ENV_PROXY",
];
/// The proxy variables. Each is written into the service's definition only if its value contains no user name or
/// password.
const PROXIES: [&str; 6] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
];

pub fn recorded() -> Vec<(&'static str, String)> {
    let set = |name| Some((name, env::var(name).ok()?));
    let mut recorded: Vec<_> = PLAIN.into_iter().filter_map(set).collect();
    if let Ok(path) = env::var("PATH") {
        recorded.push(("PATH", lasting_path(&path)));
    }
    for (name, address) in PROXIES.into_iter().filter_map(set) {
        if address.contains('@') {
            eprint_line(&format!(
                "{name} contains a user name or password, so it is not saved in the service. Add it yourself with \
                 `systemctl --user edit friday`, or with `launchctl setenv` on macOS."
            ));
        } else {
            recorded.push((name, address));
        }
    }
    recorded
}

/// Returns `PATH` with its temporary symbolic links replaced by their targets. Version managers add links that are
/// deleted when the shell exits, but the targets of those links remain.
fn lasting_path(path: &str) -> String {
    let runtime_dir = env::var_os("XDG_RUNTIME_DIR")
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    let lasting = |dir: &str| {
        let is_temporary = dir.contains("fnm_multishell")
            || Path::new(dir).starts_with("/tmp")
            || runtime_dir
                .as_ref()
                .is_some_and(|runtime_dir| Path::new(dir).starts_with(runtime_dir));
        match Path::new(dir).canonicalize() {
            Ok(target) if is_temporary => target.to_string_lossy().into_owned(),
            _ => dir.to_owned(),
        }
    };
    path.split(':').map(lasting).collect::<Vec<_>>().join(":")
}
