//! A temporary repository with one worktree that Friday made.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::git::run::{Git, PreparedCommand};
use crate::git::worktree::{self, DeletedBranch, Landing, Resolved};

pub struct Repository {
    _dir: TempDir,
    pub home: PathBuf,
    pub main: PathBuf,
    pub env: Vec<(OsString, OsString)>,
}

impl Repository {
    /// Makes a repository on the branch `main`, with one commit that has the file `first`.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let settings = "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n\
                        [maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), settings).unwrap();
        let env = vec![
            ("HOME".into(), home.clone().into()),
            ("PATH".into(), std::env::var_os("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ];
        let repository = Self {
            _dir: dir,
            main: home.join("project"),
            home,
            env,
        };
        repository.git(
            &repository.home,
            "init --quiet --template= --initial-branch=main project",
        );
        repository.commit(&repository.main, "first", "1\n");
        repository
    }

    /// Runs git with arguments that are separated by spaces.
    pub fn try_git(&self, dir: &Path, arguments: &str) -> Result<String> {
        Git::for_user(dir, &self.env).line(&arguments.split_whitespace().collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn git(&self, dir: &Path, arguments: &str) -> String {
        match self.try_git(dir, arguments) {
            Ok(output) => output,
            Err(error) => panic!("git {arguments}: {error}"),
        }
    }

    /// Runs a prepared command. If it fails, the error is its output.
    pub fn run(&self, PreparedCommand { invocation, env }: PreparedCommand) -> Result<(), String> {
        let mut command = Command::new(invocation.program);
        let output = command
            .args(invocation.arguments)
            .env_clear()
            .envs(env)
            .output()
            .unwrap();
        if output.status.success() {
            return Ok(());
        }
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }

    pub fn stage(&self, dir: &Path, file: &str, content: &str) {
        fs::write(dir.join(file), content).unwrap();
        self.git(dir, &format!("add {file}"));
    }

    pub fn commit(&self, dir: &Path, file: &str, content: &str) {
        self.stage(dir, file, content);
        self.git(dir, &format!("commit --quiet -m {file}"));
    }

    /// Makes a repository named `library` with two commits, and adds it as a submodule at the older one.
    /// Returns the newer commit.
    pub fn add_submodule(&self) -> String {
        let library = self.home.join("library");
        self.git(&self.home, "init --quiet --template= --initial-branch=main library");
        self.commit(&library, "version", "1");
        self.git(&self.main, "submodule --quiet add ../library");
        self.git(&self.main, "commit --quiet -m library");
        self.commit(&library, "version", "2");
        self.git(&library, "rev-parse HEAD")
    }

    pub fn add_worktree(&self, branch: &str) -> PathBuf {
        self.add_worktree_from(&self.main, branch)
    }

    pub fn add_worktree_from(&self, dir: &Path, branch: &str) -> PathBuf {
        let Resolved::Worktree(plan) = worktree::plan(dir, branch, &self.home.join("worktrees")).unwrap() else {
            panic!("several remotes have {branch}");
        };
        worktree::add(dir, &plan, &self.env).unwrap();
        plan.path
    }

    /// Moves the base as `/land` does, and leaves the worktree.
    pub fn land(&self, top: &Path) -> Result<Landing, worktree::LandingError> {
        let mut landing = Landing::plan(&self.main, top)?;
        if !landing.commits.is_empty() {
            let onto = landing.rebase(&self.env)?;
            assert!(landing.fast_forward(&onto, &self.env)?);
        }
        Ok(landing)
    }

    pub fn remove(&self, landing: &Landing) -> Option<DeletedBranch> {
        worktree::files_lost_on_removal(&self.main, &landing.top, &self.env).unwrap();
        worktree::remove(&self.main, &landing.top, Some(landing), &self.env).unwrap()
    }

    /// Makes `origin/main` the upstream of `main`, and returns a detached checkout in which to make its commits.
    pub fn add_remote(&self) -> PathBuf {
        self.git(&self.main, "remote add origin ../nowhere");
        self.git(&self.main, "worktree add --quiet --detach ../remote");
        let remote = self.home.join("remote");
        self.publish(&remote);
        self.git(&self.main, "branch --set-upstream-to=origin/main");
        remote
    }

    /// Moves `origin/main` to the commit of the checkout `dir`, as a push or a fetch would.
    pub fn publish(&self, dir: &Path) {
        self.git(dir, "update-ref refs/remotes/origin/main HEAD");
    }

    /// Returns the names of the files on `main`, separated by spaces.
    pub fn files(&self) -> String {
        self.git(&self.main, "ls-tree --name-only main").replace('\n', " ")
    }
}
