//! Makes agents that run on Node.js start faster, and checks that Node.js is new enough for the agent.
//!
//! Friday checks the version only after an agent has exited, and in `friday doctor`. Starting an agent therefore needs
//! no extra process, and an agent that happens to work on an older Node.js still runs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use tokio::process::Command;
use tokio::time::timeout;

use super::Launch;
use super::catalog::NodeVersion;
use super::program::{Program, locate, profile_of};
use crate::util::files::abbreviate;
use crate::util::process::off_thread;
use crate::util::shell::find_on_path;

const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Returns a program that runs the same script with a cache of compiled code and a smaller heap for new objects.
/// Returns `None` if the agent is not tuned in this way. This reads the disk.
///
/// The options are passed on the command line. If they were environment variables, every command that the agent runs
/// would inherit them.
pub fn tuned(program: &Program, launch: &Launch) -> Option<Program> {
    if !profile_of(&launch.command).tunes_node || first_line(&program.path).trim_end() != "#!/usr/bin/env node" {
        return None;
    }
    let cache = serde_json::Value::from(launch.agents_dir.join("compile-cache").to_str()?);
    let script = format!("import module from 'node:module'; module.enableCompileCache?.({cache});");
    let mut arguments = vec![
        "--max-semi-space-size=1".to_owned(),
        format!("--import=data:text/javascript;base64,{}", BASE64.encode(script)),
        program.path.to_str()?.to_owned(),
    ];
    arguments.extend(program.arguments.iter().cloned());
    Some(Program {
        path: find_on_path(&launch.env, "node")?,
        arguments,
    })
}

/// Returns the version of the `node` that runs in `dir`, or an error that names the version that the agent needs.
///
/// Returns `None` if the agent does not depend on the `node` on `PATH`, or if the version cannot be determined. `dir`
/// matters because a version manager can choose a different version for each folder.
pub async fn check(launch: &Launch, dir: &Path) -> Option<Result<String>> {
    let profile = profile_of(&launch.command);
    let needed = profile.oldest_node?;
    let wanted = launch.clone();
    let find_node = move || uses_node_on_path(&wanted).then(|| find_on_path(&wanted.env, "node"));
    let output = match off_thread(find_node).await.ok()?? {
        Some(node) => Some(ask_for_version(&node, launch, dir).await?),
        None => None,
    };
    let found = match output {
        Some(output) if output.status.success() => {
            let printed = String::from_utf8_lossy(&output.stdout);
            let version = printed.lines().last()?.trim();
            if parse(version)? >= needed {
                return Some(Ok(version.to_owned()));
            }
            format!("is {version}")
        }
        Some(_) => "does not run".to_owned(),
        None => "is missing".to_owned(),
    };
    Some(Err(anyhow!(
        "{} needs Node.js {needed} or newer, but `node` in {} {found}. Put a newer Node.js first on PATH, or change \
         the Node.js version that this folder pins.",
        profile.name,
        abbreviate(dir, &launch.home)
    )))
}

fn uses_node_on_path(launch: &Launch) -> bool {
    let Ok(located) = locate(launch) else { return false };
    if located.missing_package.is_some() {
        return true;
    }
    let line = first_line(&located.program.path);
    line.starts_with("#!") && line.split_whitespace().skip(1).any(|word| word == "node")
}

/// Returns the start of a program's first line. The result is empty if the line cannot be read as text.
fn first_line(program: &Path) -> String {
    let mut line = String::new();
    if let Ok(file) = File::open(program) {
        _ = BufReader::new(file.take(200)).read_line(&mut line);
    }
    line
}

async fn ask_for_version(node: &Path, launch: &Launch, dir: &Path) -> Option<Output> {
    let mut command = Command::new(node);
    command
        .arg("--version")
        .env_clear()
        .envs(launch.env.iter().cloned())
        .env("PWD", dir)
        .current_dir(dir)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    timeout(TIME_LIMIT, command.output()).await.ok()?.ok()
}

/// Reads a version such as `v22.3.0`.
fn parse(version: &str) -> Option<NodeVersion> {
    let mut numbers = version.strip_prefix('v')?.split('.');
    Some(NodeVersion {
        major: numbers.next()?.parse().ok()?,
        minor: numbers.next()?.parse().ok()?,
    })
}
