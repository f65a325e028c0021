//! Lands random histories, and compares each result with the result of `git merge`.
//!
//! `FRIDAY_LANDING_SEEDS` sets the number of histories, and `FRIDAY_FIRST_SEED` sets the first seed.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::repository::Repository;
use crate::git::worktree::rewrite::Rewrite;
use crate::git::worktree::{LandingError, Obstacle, describe_state};
use crate::util::process::joined;

const BLOCKS: usize = 12;

#[derive(Clone, Copy, Debug)]
enum Step {
    BranchEdits,
    BranchAmends,
    /// The branch amends its last commit to take out a file that the commit added.
    BranchTakesOutFile,
    BranchReverts,
    BranchMergesBase,
    BranchAmendsMerge,
    BranchRebases,
    BranchRebasesOnRemote,
    BranchMergesRemote,
    BaseEdits,
    BaseAmends,
    BaseDrops,
    BaseMerges,
    BaseSquashes,
    BaseReverts,
    BaseTakesBranchAndResets,
    BasePulls,
    BasePushes,
    BaseUpdatesSubmodule,
    RemoteEdits,
    RemoteSquashes,
    /// Both sides remove the same line from different places in one file.
    BothUnskip,
    /// The branch is made from a parent branch, and both branches edit the same line. Then the parent branch lands.
    /// This step always comes first.
    ParentLands,
}
use Step::*;

#[rustfmt::skip]
const RANDOM_STEPS: &[Step] = &[
    BranchEdits, BranchEdits, BranchEdits, BranchAmends, BranchReverts, BranchMergesBase, BranchAmendsMerge, BranchRebases,
    BranchRebasesOnRemote, BranchMergesRemote, BaseEdits, BaseEdits, BaseAmends, BaseDrops, BaseSquashes, BaseReverts,
    BaseTakesBranchAndResets, BasePulls, BasePushes, RemoteEdits, RemoteEdits, RemoteSquashes, BothUnskip,
    BranchTakesOutFile, BaseMerges,
];

/// Sequences of steps that are hard to land correctly. Each history contains the next sequence from this list, so that
/// even a short run covers all of them.
const THEMES: &[&[Step]] = &[
    &[BothUnskip],
    &[BranchEdits, BaseSquashes, BaseReverts],
    &[BranchEdits, BaseEdits, BranchAmendsMerge, BaseEdits],
    &[BranchEdits, RemoteEdits, RemoteSquashes],
    &[BranchEdits, RemoteEdits, BranchRebasesOnRemote, BaseEdits],
    &[BaseAmends, BranchEdits],
    &[BaseDrops, BranchEdits],
    &[BranchEdits, BaseUpdatesSubmodule],
    &[BranchEdits, BaseTakesBranchAndResets],
    &[BranchEdits, BranchEdits, BaseSquashes, BaseEdits],
    &[BranchEdits, BaseEdits, BranchAmendsMerge, BaseAmends],
    &[BranchEdits, RemoteEdits, BranchMergesRemote],
    &[BranchEdits, BaseMerges, BaseReverts],
    &[BranchTakesOutFile],
    &[ParentLands, BranchEdits],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Landed,
    Merged,
    Reverted,
    NothingToLand,
    Rewritten,
    Conflict,
}

struct History {
    seed: usize,
    rng: Rng,
    repository: Repository,
    main: PathBuf,
    branch: PathBuf,
    remote: PathBuf,
    /// The commit that the submodule can be updated to, if there is a submodule.
    library_update: Option<String>,
    /// The commits that were made on the base. Only those are amended or dropped.
    made_on_base: HashSet<String>,
    dropped: Vec<String>,
    /// The new files that the branch has committed.
    added: Vec<String>,
    /// The files that the branch has taken out of a commit.
    taken_out: Vec<String>,
    steps: Vec<Step>,
    /// A counter that makes every commit message and every new line unique.
    counter: usize,
}

impl History {
    fn generate(seed: usize) -> Self {
        let mut rng = Rng::with_seed(seed as u64);
        let theme = THEMES[seed % THEMES.len()];
        let repository = Repository::new();
        let main = repository.main.clone();
        let tests: String = (0..BLOCKS)
            .map(|block| format!("@skip\ntest {block}\nvalue {block}\nend {block}\n\n"))
            .collect();
        repository.commit(&main, "tests", &tests);
        let has_submodule = theme.iter().any(|step| matches!(step, BaseUpdatesSubmodule));
        let library_update = has_submodule.then(|| repository.add_submodule());
        let remote = repository.add_remote();
        repository.commit(&main, "unpushed", "unpushed\n");
        let made_on_base = HashSet::from([repository.git(&main, "rev-parse HEAD")]);
        let mut dropped = Vec::new();
        let branch = if theme.iter().any(|step| matches!(step, ParentLands)) {
            let parent = repository.add_worktree("parent");
            repository.commit(&parent, "stacked", "parent\n");
            dropped.push(repository.git(&parent, "rev-parse HEAD"));
            let branch = repository.add_worktree_from(&parent, "task");
            repository.commit(&branch, "stacked", "task\n");
            repository.commit(&main, "moved", "moved\n");
            repository.remove(&repository.land(&parent).unwrap());
            branch
        } else {
            repository.add_worktree("task")
        };
        if has_submodule {
            repository.git(&branch, "submodule --quiet update --init");
        }

        // The first histories contain only one sequence from `THEMES` each. Later histories also have random steps
        // before and after that sequence.
        let most = if seed < THEMES.len() { 0 } else { 4 };
        let mut random_steps = || -> Vec<Step> {
            let count = rng.usize(..=most);
            (0..count)
                .map(|_| RANDOM_STEPS[rng.usize(..RANDOM_STEPS.len())])
                .collect()
        };
        let steps = [random_steps(), theme.to_vec(), random_steps()].concat();
        let mut history = Self {
            seed,
            rng,
            repository,
            main,
            branch,
            remote,
            library_update,
            made_on_base,
            dropped,
            added: Vec::new(),
            taken_out: Vec::new(),
            steps: steps.clone(),
            counter: 0,
        };
        for step in steps {
            history.take(step);
        }
        if has_submodule {
            history.git(&history.branch, "submodule --quiet update");
        }
        history
    }

    #[track_caller]
    fn git(&self, dir: &Path, arguments: &str) -> String {
        self.repository.git(dir, arguments)
    }

    fn is_ancestor(&self, ancestor: &str, commit: &str) -> bool {
        let arguments = format!("merge-base --is-ancestor {ancestor} {commit}");
        self.repository.try_git(&self.main, &arguments).is_ok()
    }

    /// Runs a command that may conflict, and cleans up if it does. Returns true if it succeeded.
    fn attempt(&self, dir: &Path, arguments: &str) -> bool {
        let has_succeeded = self.repository.try_git(dir, arguments).is_ok();
        if !has_succeeded {
            _ = self.repository.try_git(dir, "rebase --abort");
            self.git(dir, "reset --quiet --hard");
        }
        has_succeeded
    }

    fn commit(&mut self, dir: &Path, options: &str) {
        self.counter += 1;
        self.git(
            dir,
            &format!("commit --quiet --allow-empty {options} -m commit-{}", self.counter),
        );
        if dir == self.main {
            self.made_on_base.insert(self.git(dir, "rev-parse HEAD"));
        }
    }

    fn replace_in_tests(&self, dir: &Path, old: &str, new: &str) {
        let text = fs::read_to_string(dir.join("tests")).unwrap();
        self.repository.stage(dir, "tests", &text.replacen(old, new, 1));
    }

    fn unskip(&self, dir: &Path, block: usize) {
        self.replace_in_tests(dir, &format!("@skip\ntest {block}\n"), &format!("test {block}\n"));
    }

    fn edit(&mut self, dir: &Path) {
        self.counter += 1;
        let number = self.counter;
        let block = self.rng.usize(..BLOCKS);
        match self.rng.usize(..8) {
            0 => self.unskip(dir, block),
            1..=3 => self.replace_in_tests(dir, &format!("\nend {block}\n"), &format!(" {number}\nend {block}\n")),
            4 if dir.join("first").exists() => _ = self.git(dir, &format!("mv first renamed-{number}")),
            5 if dir.join("first").exists() => self.repository.stage(dir, "first", &format!("{number}\n")),
            _ => {
                let file = format!("file-{number}");
                self.repository.stage(dir, &file, &format!("{number}\n"));
                if dir == self.branch {
                    self.added.push(file);
                }
            }
        }
    }

    fn take(&mut self, step: Step) {
        let [main, branch, remote] = [&self.main, &self.branch, &self.remote].map(PathBuf::clone);
        let dir = match step {
            BranchEdits | BranchAmends | BranchReverts => &branch,
            RemoteEdits | RemoteSquashes => &remote,
            _ => &main,
        };
        match step {
            BranchEdits | BaseEdits | RemoteEdits => {
                self.edit(dir);
                self.commit(dir, "");
            }
            BranchAmends => {
                self.edit(dir);
                self.commit(dir, "--amend");
            }
            BranchTakesOutFile => {
                let added = self.git(&branch, "diff-tree --no-commit-id --name-only --diff-filter=A HEAD");
                if let Some(file) = added
                    .lines()
                    .find(|file| *file == "unpushed" || file.starts_with("file-"))
                {
                    self.git(&branch, &format!("rm --quiet {file}"));
                    self.commit(&branch, "--amend");
                    self.taken_out.push(file.to_owned());
                }
            }
            BaseMerges => {
                let option = if self.rng.bool() { "--ff" } else { "--no-ff" };
                self.attempt(&main, &format!("merge --no-edit {option} task"));
            }
            ParentLands => {}
            BranchReverts | BaseReverts => {
                if self.attempt(dir, "revert --no-commit --mainline 1 HEAD") && dir.join("tests").exists() {
                    self.commit(dir, "");
                } else {
                    self.git(dir, "reset --quiet --hard");
                }
            }
            BaseSquashes | RemoteSquashes => {
                if self.attempt(dir, "merge --squash task") {
                    self.commit(dir, "");
                }
            }
            BranchMergesBase => _ = self.attempt(&branch, "merge --no-edit main"),
            BranchMergesRemote => _ = self.attempt(&branch, "merge --no-edit origin/main"),
            BranchRebases => _ = self.attempt(&branch, "rebase main"),
            BranchRebasesOnRemote => _ = self.attempt(&branch, "rebase origin/main"),
            BranchAmendsMerge => {
                self.take(BranchMergesBase);
                self.take(BranchAmends);
            }
            BaseAmends | BaseDrops => {
                let tip = self.git(&main, "rev-parse HEAD");
                if !self.made_on_base.contains(&tip) {
                    return;
                }
                self.dropped.push(tip);
                if let BaseAmends = step {
                    self.edit(&main);
                    self.commit(&main, "--amend");
                } else {
                    self.git(&main, "reset --quiet --hard HEAD~");
                }
            }
            BaseTakesBranchAndResets => {
                let tip = self.git(&main, "rev-parse HEAD");
                self.attempt(&main, "merge --no-edit task");
                self.git(&main, &format!("reset --quiet --hard {tip}"));
            }
            BasePulls => _ = self.attempt(&main, "merge --no-edit origin/main"),
            BasePushes => _ = self.attempt(&remote, "merge --ff-only main"),
            // An earlier step can revert the commit that added the submodule.
            BaseUpdatesSubmodule if !self.has_file("main", "library") => {}
            BaseUpdatesSubmodule => {
                let commit = self.library_update.clone().unwrap();
                self.git(&main, &format!("update-index --cacheinfo 160000,{commit},library"));
                self.commit(&main, "");
            }
            BothUnskip => {
                let block = self.rng.usize(1..BLOCKS);
                self.unskip(&branch, block);
                self.commit(&branch, "");
                self.unskip(&main, block - 1);
                self.commit(&main, "");
            }
        }
        if matches!(step, RemoteEdits | RemoteSquashes | BasePushes) {
            self.repository.publish(&remote);
        }
    }

    fn tree(&self, commit: &str) -> String {
        self.git(&self.main, &format!("rev-parse {commit}^{{tree}}"))
    }

    /// Returns the tree that `git merge` gives for `theirs` on top of `ours`, or `None` if that conflicts.
    ///
    /// The `foreign` commits are first recorded as merged without their changes, so that only the rest is merged.
    fn merge_with_git(&self, ours: &str, foreign: &[String], theirs: &str) -> Option<String> {
        let parents: String = foreign.iter().map(|commit| format!(" -p {commit}")).collect();
        let ours = self.git(
            &self.main,
            &format!("commit-tree -m judge -p {ours}{parents} {ours}^{{tree}}"),
        );
        self.git(&self.remote, &format!("checkout --quiet --detach {ours}"));
        let is_clean = self.attempt(&self.remote, &format!("merge --no-edit {theirs}"));
        is_clean.then(|| self.git(&self.remote, "rev-parse HEAD^{tree}"))
    }

    fn has_file(&self, commit: &str, file: &str) -> bool {
        let arguments = format!("cat-file -e {commit}:{file}");
        self.repository.try_git(&self.main, &arguments).is_ok()
    }

    fn assert_nothing_came_back(&self, head: &str, target: &str) {
        for file in &self.taken_out {
            assert!(
                self.has_file(head, file) || !self.has_file(target, file),
                "{file} came back"
            );
        }
    }

    fn reachable_commits(&self) -> HashSet<String> {
        let listing = self.git(&self.main, "rev-list --branches --remotes");
        listing.lines().map(str::to_owned).collect()
    }

    fn land_and_judge(&self) -> Outcome {
        let [base, head, upstream] =
            ["main", "task", "origin/main"].map(|name| self.git(&self.main, &format!("rev-parse {name}")));
        let mut dropped = self.dropped.clone();
        dropped.retain(|commit| self.is_ancestor(commit, &head) && !self.is_ancestor(commit, &base));
        let foreign = [&dropped[..], &[base.clone(), upstream.clone()]].concat();
        let reachable = self.reachable_commits();
        let is_listed_as_merged = describe_state(&self.branch).unwrap() == "merged";

        let landing = match self.repository.land(&self.branch) {
            Ok(landing) => landing,
            Err(error) => {
                assert_eq!(self.git(&self.main, "rev-parse main task"), format!("{base}\n{head}"));
                assert_eq!(self.git(&self.branch, "status --short --branch"), "## task");
                assert!(!is_listed_as_merged);
                if let LandingError::Rewrite(Rewrite { commit, target, files }) = &error {
                    assert!(self.git(&self.main, "rev-list --walk-reflogs task").contains(commit));
                    assert!(!self.is_ancestor(commit, &head), "the commit was not rewritten");
                    let different = self.git(&self.main, &format!("diff-tree --name-only {head} {target}"));
                    assert!(files.lines().all(|file| different.contains(file)));
                    return Outcome::Rewritten;
                }
                assert!(
                    matches!(error, LandingError::Obstacle(Obstacle::Conflict { .. })),
                    "{error:#}"
                );
                assert_eq!(
                    self.merge_with_git(&base, &foreign, &head),
                    None,
                    "the conflict is needless"
                );
                return Outcome::Conflict;
            }
        };
        let deleted = self.repository.remove(&landing);
        let merged = landing.past_merge.as_ref().filter(|merge| !merge.is_reverted());
        assert!(!is_listed_as_merged || merged.is_some());
        assert!(self.is_ancestor(&base, "main"), "the base lost commits");

        let outcome = if let Some(merge) = merged {
            let target = &merge.target;
            assert_eq!(
                self.merge_with_git(target, &foreign, &head),
                Some(self.tree(target)),
                "it is not merged"
            );
            // A merge would also change nothing if the branch was merged and then reverted. So check the files
            // themselves.
            for file in &self.added {
                assert!(
                    self.has_file(target, file) || !self.has_file(&head, file),
                    "{file} was reverted"
                );
            }
            // Skip this check if the user has merged the branch with git. That merge, and not Friday, would have kept a
            // file that the branch removed.
            if !self.is_ancestor(&head, target) {
                self.assert_nothing_came_back(&head, target);
            }
            Outcome::Merged
        } else if landing.past_merge.is_some() {
            assert!(deleted.is_none());
            Outcome::Reverted
        } else if landing.commits.is_empty() {
            assert_eq!(
                self.merge_with_git(&base, &foreign, &head),
                Some(self.tree(&base)),
                "there is work to land"
            );
            Outcome::NothingToLand
        } else {
            // A fast-forward also adds the remote's commits to the base. Any other landing must leave those commits
            // out.
            let is_fast_forward = dropped.is_empty() && self.is_ancestor(&base, &head);
            let foreign = if is_fast_forward { &[] } else { &foreign[..] };
            assert_eq!(
                self.merge_with_git(&base, foreign, &head),
                Some(self.tree("main")),
                "the files differ"
            );
            assert!(
                dropped.iter().all(|commit| !self.is_ancestor(commit, "main")),
                "a dropped commit came back"
            );
            assert!(deleted.is_some());
            self.assert_nothing_came_back(&head, "main");
            Outcome::Landed
        };
        assert!(outcome == Outcome::Landed || self.git(&self.main, "rev-parse main") == base);

        // The merges above have checked the branch's own commits. Any other missing commit must be a commit that the
        // base dropped. Friday must have reported that commit, unless the base has its changes.
        for commit in reachable.difference(&self.reachable_commits()) {
            assert!(self.is_ancestor(commit, &head) && outcome != Outcome::NothingToLand);
            let is_named = landing.left_out.iter().any(|line| line.starts_with(&commit[..7]));
            if dropped.contains(commit) && !is_named {
                let has_changes = |newer: &String, target: &String| {
                    self.is_ancestor(commit, newer)
                        && self.merge_with_git(target, &[], newer) == Some(self.tree(target))
                };
                assert!(
                    dropped.iter().any(|newer| has_changes(newer, &base)),
                    "{commit} was lost in silence"
                );
            }
        }
        outcome
    }
}

impl Drop for History {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("seed {}: {:?}", self.seed, self.steps);
        }
    }
}

#[test]
fn landing_gives_the_files_that_git_merge_gives() {
    let setting = |name, default| std::env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let first: usize = setting("FRIDAY_FIRST_SEED", 0);
    let count = setting("FRIDAY_LANDING_SEEDS", 20);
    let seeds: Vec<_> = (first..first + count).collect();
    let run = |seed: &usize| {
        let outcome = std::panic::catch_unwind(|| History::generate(*seed).land_and_judge());
        (*seed, outcome.ok())
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let halves = seeds.chunks(count.div_ceil(2));
        let threads: Vec<_> = halves
            .map(|half| scope.spawn(move || half.iter().map(run).collect::<Vec<_>>()))
            .collect();
        threads.into_iter().flat_map(joined).collect()
    });

    let mut outcomes = BTreeMap::<_, usize>::new();
    let mut failed = Vec::new();
    for (seed, outcome) in results {
        match outcome {
            Some(outcome) => *outcomes.entry(outcome).or_default() += 1,
            None => failed.push(seed),
        }
    }
    println!("{outcomes:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    // Check that enough histories really landed. This is skipped for a few seeds that were picked to study a failure.
    if first == 0 && count >= THEMES.len() {
        assert!(outcomes[&Outcome::Landed] > count / 2 && outcomes.contains_key(&Outcome::Merged));
        assert!(outcomes.contains_key(&Outcome::Reverted) && outcomes.contains_key(&Outcome::Rewritten));
    }
}
