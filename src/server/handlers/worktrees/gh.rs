//! Opens a pull request with GitHub's `gh` program.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::git::worktree::Push;
use crate::util::remote_url::{self, without_credentials};
use crate::util::shell::{Environment, Invocation, ShellCommand};
use crate::util::text::{excerpt, head_and_tail};

const TIME_LIMIT: Duration = Duration::from_secs(120);
const OUTPUT_BYTES: usize = 64 << 10;
/// GitHub refuses a title of more than 256 characters, and a body of more than 65,536.
const TITLE_BYTES: usize = 250;
const BODY_BYTES: usize = 60_000;
/// The exit status with which `gh` says that it has no login at all.
const NEEDS_LOGIN: i32 = 4;
/// Settings that keep `gh` from asking questions, decorating its output, or using another repository.
const SETTINGS: [(&str, &str); 7] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_FORCE_TTY", ""),
    ("GH_REPO", ""),
    ("NO_COLOR", "1"),
    ("CLICOLOR_FORCE", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub enum PullRequest {
    Opened(String),
    AlreadyOpen(String),
    GhIsMissing,
    /// The remote is not on a host that `gh` knows.
    OtherForge,
}

struct GhRun {
    code: Option<i32>,
    output: String,
}

pub async fn open_pull_request(push: &Push, env: &Environment, stop: &CancellationToken) -> Result<PullRequest> {
    let host = remote_url::host(&push.target.url);
    let is_on_github = host.as_deref() == Some("github.com");
    let mut arguments = vec![
        "pr".to_owned(),
        "create".to_owned(),
        format!("--base={}", push.target_base),
        // With `--head`, gh never pushes or forks by itself.
        format!("--head={}", head_of(push)),
        format!("--title={}", excerpt(&push.title, TITLE_BYTES)),
        "--body-file=-".to_owned(),
    ];
    // If there are several remotes, gh would choose one by its name, so name the one that the user has seen. gh contacts
    // any host that `--repo` names, so first make sure that the host is GitHub. With one remote, gh does that itself.
    if push.branch.remotes.len() > 1 {
        let Some(host) = host else {
            return Ok(PullRequest::OtherForge);
        };
        if !is_on_github {
            let login = ["config", "get", "user", &format!("--host={host}")].map(str::to_owned);
            match run(push, &login, env, stop).await? {
                Some(GhRun { code: Some(0), output }) if !output.trim().is_empty() => {}
                _ => return Ok(PullRequest::OtherForge),
            }
        }
        arguments.push(format!("--repo={}", push.target.url));
    }
    let Some(GhRun { code, output }) = run(push, &arguments, env, stop).await? else {
        return Ok(if is_on_github {
            PullRequest::GhIsMissing
        } else {
            PullRequest::OtherForge
        });
    };
    let is_link = |word: &&str| word.starts_with("http") && word.contains("/pull/");
    match output.split_whitespace().rfind(is_link) {
        Some(link) if code == Some(0) => return Ok(PullRequest::Opened(link.to_owned())),
        Some(link) if output.contains("already exists") => return Ok(PullRequest::AlreadyOpen(link.to_owned())),
        _ => {}
    }
    let is_unknown_host = code == Some(NEEDS_LOGIN) || output.contains("none of the git remotes");
    if is_unknown_host && !is_on_github {
        return Ok(PullRequest::OtherForge);
    }
    if is_unknown_host || output.contains("HTTP 401") {
        bail!("gh is not logged in. Run `gh auth login` in a shell.");
    }
    bail!("gh said: {}", head_and_tail(without_credentials(&output).trim(), 2000))
}

/// Returns the branch as `gh` names it. A branch in a fork is written as `OWNER:BRANCH`.
fn head_of(push: &Push) -> String {
    let owner = remote_url::repository_path(&push.remote.url).rsplit('/').nth(1);
    match owner {
        Some(owner) if push.target != push.remote => format!("{owner}:{}", push.branch.name),
        _ => push.branch.name.clone(),
    }
}

/// Runs `gh` with the pull request's body as its input. Returns `None` if `gh` is not installed.
async fn run(push: &Push, arguments: &[String], env: &Environment, stop: &CancellationToken) -> Result<Option<GhRun>> {
    let invocation = Invocation {
        program: "gh".into(),
        arguments: arguments.iter().map(OsString::from).collect(),
        input: Some(head_and_tail(&push.body, BODY_BYTES).as_bytes().into()),
    };
    let mut env = env.to_vec();
    env.extend(SETTINGS.map(|(name, value)| (name.into(), value.into())));
    let mut command = match ShellCommand::spawn(&invocation, &push.branch.top, &env) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        spawned => spawned.context("Cannot run gh")?,
    };
    let mut output = String::new();
    let read = async {
        while let Some(more) = command.read().await {
            if output.len() < OUTPUT_BYTES {
                output += &more;
            }
        }
    };
    let interruption = match stop.run_until_cancelled(timeout(TIME_LIMIT, read)).await {
        Some(Ok(())) => None,
        Some(Err(_)) => Some("gh did not answer within two minutes, and was stopped."),
        None => Some("gh was stopped."),
    };
    if interruption.is_some() {
        command.stop().await;
    }
    let (status, rest) = command.finish().await?;
    if let Some(interruption) = interruption {
        bail!(interruption);
    }
    Ok(Some(GhRun {
        code: status.code(),
        output: output + &rest,
    }))
}
