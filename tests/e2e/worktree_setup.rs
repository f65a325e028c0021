//! What a new worktree gets before its first prompt: copies, and the set-up.

use std::os::unix::fs::symlink;

use crate::support::*;

fn repository(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.gitignore", ".env*\nsecrets/\nbuilt\n");
    sandbox.write("repos/floaty.dev/web/CLAUDE.md", "Rules of the web");
    sandbox.commit_all(FLOATY);
    sandbox.write("repos/floaty.dev/.friday.toml", settings);
    sandbox.write("repos/floaty.dev/.envrc", "SECRET=1");
    sandbox
}

#[test]
fn env_files_are_copied_from_a_subfolder_too_and_unchanged_copies_need_no_question() {
    let sandbox = repository("");
    sandbox.write("repos/floaty.dev/web/.env.local", "PORT=1");
    sandbox.write("repos/floaty.dev/secrets/key", "");
    let run = sandbox.run(
        "repos/floaty.dev/web",
        &["send", "/worktree x sh cat .env.local && pwd"],
    );
    let web = sandbox.active();
    assert!(
        run.err.contains("Copied .envrc, web/.env.local.") && run.out.contains(&web),
        "{run:?}"
    );
    assert!(web.ends_with("floaty.dev@x/web") && !sandbox.path(&format!("{web}/../secrets")).exists());
    sandbox.write(&format!("{web}/.env.local"), "PORT=2");
    sandbox
        .run(&web, &["send", "/worktree remove"])
        .fails_with("ignores:\nweb/.env.local\nTo go");
    sandbox.write(&format!("{web}/.env.local"), "PORT=1");
    sandbox.send(&web, "/worktree remove");
    assert_eq!(sandbox.active(), "repos/floaty.dev/web");
    assert!(
        sandbox
            .send("repos/floaty.dev/web", "/resume")
            .contains("sh cat .env.local")
    );
}

#[test]
fn copying_follows_the_include_file_but_no_link_and_overwrites_nothing() {
    let sandbox = repository("");
    sandbox.git(FLOATY, &["switch", "-c", "other"]);
    sandbox.mkdir("outside");
    symlink(sandbox.path("outside"), sandbox.path("repos/floaty.dev/linked")).unwrap();
    sandbox.write("repos/floaty.dev/built", "theirs");
    sandbox.git(FLOATY, &["add", "--force", "linked", "built"]);
    sandbox.git(FLOATY, &["commit", "-m", "Theirs"]);
    sandbox.git(FLOATY, &["switch", "main"]);
    sandbox.write("repos/floaty.dev/.git/info/exclude", "");
    sandbox.write("repos/floaty.dev/.gitignore", ".env*\nsecrets/\nbuilt\nonly-here\n");
    for file in [
        "secrets/key",
        "secrets/other",
        "built",
        "linked/.env",
        "only-here",
        "untracked",
    ] {
        sandbox.write(&format!("{FLOATY}/{file}"), "mine");
    }
    symlink("/etc/passwd", sandbox.path("repos/floaty.dev/secrets/link")).unwrap();
    sandbox.write(
        "repos/floaty.dev/.worktreeinclude",
        "\u{feff}key\r\nlink\rbuilt\r\nlinked/\r\nonly-here\r\nuntracked",
    );
    assert!(
        sandbox
            .send(FLOATY, "/worktree other")
            .contains("Copied secrets/key, secrets/link.")
    );
    let tree = sandbox.active();
    assert!(
        sandbox.read(&format!("{tree}/built")) == "theirs"
            && sandbox.path(&format!("{tree}/secrets/link")).is_symlink()
    );
    assert_eq!(sandbox.path("outside").read_dir().unwrap().count(), 0);

    sandbox.write("repos/floaty.dev/.worktreeinclude", b"\xff\xfek\0e\0y\0");
    sandbox
        .run(FLOATY, &["send", "/worktree third"])
        .fails_with(".worktreeinclude\" must be UTF-8");
}

#[test]
fn the_set_up_needs_consent_to_its_text_and_runs_before_the_prompt() {
    let sandbox = repository("setup = 'echo one > built'");
    sandbox
        .run(FLOATY, &["send", "/worktree a"])
        .fails_with("echo one > built\nTo go ahead, add --trust.");
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n");
    assert_eq!(
        sandbox.run(FLOATY, &["send", "--trust", "/worktree a Read built"]).out,
        "one\n"
    );
    sandbox.stop();
    assert_eq!(sandbox.send(FLOATY, "/worktree b Read built"), "one");
    sandbox.write("repos/floaty.dev/.friday.toml", "setup = 'echo two > built'");
    sandbox
        .run(FLOATY, &["send", "/worktree c"])
        .fails_with("echo two > built");
    assert_eq!(sandbox.send(FLOATY, "/worktree a Read built"), "one");
    sandbox.write("repos/floaty.dev/.friday.toml", "\u{feff}# ours\r\nsetpu = 'x'\r\n");
    sandbox
        .run(FLOATY, &["send", "/worktree c"])
        .fails_with(".friday.toml\", line 2: unknown setting `setpu`");
}

#[test]
fn a_remote_branch_is_asked_about_each_time() {
    let sandbox = repository("setup = 'touch built'");
    sandbox.git("repos", &["clone", "floaty.dev", "upstream"]);
    sandbox.git("repos/upstream", &["branch", "theirs"]);
    sandbox.git(FLOATY, &["remote", "add", "-f", "origin", "../upstream"]);
    assert_eq!(sandbox.run(FLOATY, &["send", "--trust", "/worktree theirs"]).code, 0);
    sandbox.agree(&sandbox.active(), "/worktree remove");
    sandbox
        .run(FLOATY, &["send", "/worktree theirs"])
        .fails_with("you do not trust.\nIts worktree would get copies of .envrc.");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree theirs echo bare")
        .wait("Enter chooses")
        .enter("2")
        .wait("<bare>");
    let tree = sandbox.path(&sandbox.active());
    assert!(!tree.join(".envrc").exists() && !tree.join("built").exists());
}

#[test]
fn a_failed_set_up_holds_the_prompt_and_a_steer_and_offers_another_try() {
    let sandbox = repository("setup = 'echo installing; until [ -e ~/end ]; do sleep 0.02; done; test -e ~/fixed'");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree x echo first")
        .wait("Run the setup command?")
        .wait("Enter chooses")
        .keys(ENTER);
    terminal
        .wait_gone("Run the setup command?")
        .wait_in("floaty.dev@x")
        .wait("installing")
        .keys("echo steered")
        .keys(ctrl('s'))
        .wait("↳ echo steered");
    sandbox.write("end", "");
    terminal
        .wait("Try again")
        .wait("Enter chooses")
        .lacks("<first>")
        .lacks("<steered>");
    sandbox.write("fixed", "");
    terminal.keys(ENTER).wait_answer("<steered>");
    assert!(
        sandbox
            .prompts(&sandbox.active())
            .ends_with(&["echo first".to_owned(), "echo steered".to_owned()])
    );
}
