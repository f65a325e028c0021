//! Finds the environment that the user would have after logging in.
//!
//! ssh runs a command with a short `PATH`, and most shells read the user's start-up files only when they are
//! interactive. Without those files, agents would miss Node.js, and settings such as API keys.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use tokio::process::Command;
use tokio::time::timeout;

use crate::util::files::children;
use crate::util::session::Session;

type Variables = BTreeMap<OsString, OsString>;

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The variables that describe only the shell that printed them.
const SHELL_VARIABLES: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];
/// The folders in which installers and version managers put programs. A relative path starts at the home folder.
const USUAL_FOLDERS: [&str; 11] = [
    ".cargo/bin",
    ".local/bin",
    ".volta/bin",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".local/share/fnm/aliases/default/bin",
    ".fnm/aliases/default/bin",
    "Library/Application Support/fnm/aliases/default/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
];

/// Returns the variables to add to this process's environment.
pub async fn environment(home: &Path) -> Variables {
    let found = timeout(TIME_LIMIT, ask_login_shell()).await;
    let mut variables = found.ok().flatten().unwrap_or_default();
    variables.retain(|name, _| !SHELL_VARIABLES.iter().any(|own| name == own));

    let paths = [variables.get(OsStr::new("PATH")).cloned(), env::var_os("PATH")];
    let usual = USUAL_FOLDERS.iter().map(|folder| home.join(folder));
    let usual = newest_nvm_folder(home)
        .into_iter()
        .chain(usual)
        .filter(|folder| folder.is_dir());
    let mut folders = Vec::new();
    for folder in paths.iter().flatten().flat_map(env::split_paths).chain(usual) {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    if let Ok(path) = env::join_paths(folders) {
        variables.insert("PATH".into(), path);
    }
    variables
}

async fn ask_login_shell() -> Option<Variables> {
    let shell = PathBuf::from(env::var_os("SHELL")?);
    match ask(&shell, &["-l", "-i"]).await {
        // An interactive shell may have replaced itself with another program, such as tmux.
        None => ask(&shell, &["-l"]).await,
        found => found,
    }
}

/// Runs the shell without this process's input, output or terminal, so that its start-up files cannot disturb the link.
async fn ask(shell: &Path, flags: &[&str]) -> Option<Variables> {
    let private = fs::Permissions::from_mode(0o700);
    let scratch = tempfile::Builder::new().permissions(private).tempdir().ok()?;
    let saved = scratch.path().join("env");
    let mut command = Command::new(shell);
    let line = format!("/usr/bin/env -0 > {}\n", shell_words::quote(saved.to_str()?));
    if shell.ends_with("csh") || shell.ends_with("tcsh") {
        // csh accepts `-l` only as its single argument, so it has to read the command from its input.
        let input = scratch.path().join("input");
        fs::write(&input, line).ok()?;
        command.arg("-l").stdin(fs::File::open(input).ok()?);
    } else {
        command.args(flags).args(["-c", &line]).stdin(Stdio::null());
    }
    command.stdout(Stdio::null()).stderr(Stdio::null());
    Session::spawn(command).ok()?.child.wait().await.ok()?;
    let mut variables = Variables::new();
    for entry in fs::read(saved).ok()?.split(|byte| *byte == 0) {
        if let Some(equals @ 1..) = memchr::memchr(b'=', entry) {
            let (name, value) = (&entry[..equals], &entry[equals + 1..]);
            variables.insert(OsStr::from_bytes(name).into(), OsStr::from_bytes(value).into());
        }
    }
    Some(variables)
}

fn newest_nvm_folder(home: &Path) -> Option<PathBuf> {
    let newest = children(&home.join(".nvm/versions/node")).max_by_key(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.split(['v', '.']).flat_map(str::parse).collect::<Vec<u32>>()
    })?;
    Some(newest.path().join("bin"))
}
