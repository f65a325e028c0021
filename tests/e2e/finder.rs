//! The finder, through `friday find` and `/project`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

#[track_caller]
fn found(sandbox: &Sandbox, query: &str) -> String {
    let run = sandbox.run(START, &["find", query]);
    assert_eq!(run.code, 0, "{run:?}");
    run.out.trim_end().strip_prefix(&sandbox.shown("")).unwrap().to_owned()
}

#[test]
fn a_failed_switch_says_why_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "");
    let terminal = sandbox.start();
    terminal
        .enter("/project fl")
        .wait("Multiple matches: flags-demo flashcards-app floaty.dev");
    terminal.enter("/project xyz").wait("No project found matching \"xyz\"");
    terminal
        .enter("/project ../thing")
        .wait("\"~/repos/thing\" does not exist");
    terminal
        .enter("/project ~/notes.txt")
        .wait("\"~/notes.txt\" is not a directory");
    terminal
        .enter("/project")
        .wait("4/4")
        .keys(ESC)
        .wait("Usage: /project <name or path>");
    assert_eq!(
        sandbox.status()["projects"],
        json!([{"path": sandbox.shown(START), "state": "idle", "queued": 0}])
    );
    assert!(sandbox.agent_pids().is_empty());
}

#[test]
fn the_first_tier_with_a_result_decides() {
    let sandbox = Sandbox::new();
    for dir in [
        "repos/api",
        "repos/api-v2",
        "src/api",
        "repos/web-ui",
        "src/web",
        "src/floaty-old",
        "src/only-here",
    ] {
        sandbox.mkdir(dir);
    }
    assert_eq!(found(&sandbox, "API"), "repos/api");
    assert_eq!(found(&sandbox, "web"), "src/web");
    assert_eq!(found(&sandbox, "floaty"), FLOATY);
    assert_eq!(found(&sandbox, " 'only/' "), "src/only-here");
    assert_eq!(sandbox.status()["running"], false);
}

#[test]
fn others_are_listed_by_their_full_paths() {
    let sandbox = Sandbox::new();
    sandbox.configure("roots = ['~/a', '~/b']");
    for dir in ["b/shop-x", "a/shop-y", "src/shop-z"] {
        sandbox.mkdir(dir);
    }
    let (x, y) = (sandbox.shown("b/shop-x"), sandbox.shown("a/shop-y"));
    let run = sandbox.run(START, &["find", "shop"]);
    assert_eq!((run.code, run.out), (3, format!("Multiple matches:\n{x}\n{y}\n")));
    assert_eq!(
        sandbox.run(START, &["find", "shop", "--json"]).out,
        format!("{}\n", json!({"candidates": [x, y]}))
    );
    assert_eq!(
        sandbox.run(START, &["find", "shop", "--in", "../../a", "--json"]).out,
        format!("{}\n", json!({"match": y}))
    );
    let run = sandbox.run(START, &["find", "floaty", "--in", "../../a", "--json"]);
    assert_eq!(
        (run.code, run.out),
        (
            1,
            format!("{}\n", json!({"error": "No project found matching \"floaty\""}))
        )
    );
    assert_eq!(sandbox.run(START, &["find", " "]).code, 2);
}

#[test]
fn a_project_used_before_is_found_from_anywhere() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("far/away/orchard");
    sandbox.run(START, &["find", "orchard"]).fails_with("No project found");
    sandbox.send(START, "/project ~/far/away/orchard");
    assert_eq!(found(&sandbox, "orch"), "far/away/orchard");
}

#[test]
fn links_to_directories_count_and_nothing_else_does() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("real");
    sandbox.write("repos/thing-file", "");
    symlink(sandbox.path("real"), sandbox.path("repos/thing-link")).unwrap();
    symlink(sandbox.path("real"), sandbox.path("repos/thing-twin")).unwrap();
    symlink(sandbox.path("nowhere"), sandbox.path("repos/thing-broken")).unwrap();
    symlink("thing-loop", sandbox.path("repos/thing-loop")).unwrap();
    assert_eq!(found(&sandbox, "thing"), "repos/thing-link");
}

#[test]
fn composed_and_decomposed_accents_are_equal() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/cafe\u{301}");
    assert_eq!(found(&sandbox, "CAFÉ"), "repos/cafe\u{301}");
}

#[test]
#[cfg(target_os = "linux")]
fn among_names_that_differ_in_case_the_one_typed_wins() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/Notes");
    sandbox.mkdir("repos/notes");
    assert_eq!(found(&sandbox, "Notes"), "repos/Notes");
    assert_eq!(sandbox.run(START, &["find", "NOTES"]).code, 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_refused() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("repos").join(std::ffi::OsStr::from_bytes(b"latin\xe9"))).unwrap();
    sandbox.run(START, &["send", "/project latin"]).fails_with("not UTF-8");
    sandbox.start().keys(ctrl('p')).enter("latin").wait("not UTF-8");
}

#[test]
fn unreadable_folders_are_named() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("src/elsewhere");
    let sandbox = sandbox.unprivileged();
    sandbox.chmod("repos", 0o100);
    sandbox.chmod(FLAGS, 0);
    let runs = ["floaty", "../flags-demo", "elsewhere"].map(|query| sandbox.run(START, &["find", query]));
    sandbox.chmod("repos", 0o700);
    sandbox.chmod(FLAGS, 0o700);
    runs[0].fails_with(&format!(
        "Cannot read parent directory \"{}\"\n",
        sandbox.shown("repos")
    ));
    runs[1].fails_with("Permission denied");
    assert_eq!(runs[2].code, 0);
}

#[test]
fn an_odd_name_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/odd $(x) \x1b]0;TITLE\x07\n\u{202e}");
    let terminal = sandbox.start();
    terminal.keys(ctrl('p')).enter("odd").wait("repos/odd $(x) ␛]0;TITLE␇␊");
    assert!(!terminal.has_written("\x1b]0;TITLE") && !terminal.has_written("\u{202e}"));
}

#[test]
fn other_letters_dropped_paths_and_deeper_repositories_are_found() {
    let sandbox = Sandbox::new();
    for dir in [
        "repos/İzmir-web",
        "x/my project",
        "Code/acme/api/.git",
        "Code/acme/api/inner/.git",
        "src/h/o/deep/.git",
    ] {
        sandbox.mkdir(dir);
    }
    assert_eq!(found(&sandbox, "izmir"), "repos/İzmir-web");
    assert_eq!(found(&sandbox, &sandbox.shown("x/my\\ project ")), "x/my project");
    assert_eq!(
        [found(&sandbox, "api"), found(&sandbox, "deep")],
        ["Code/acme/api", "src/h/o/deep"]
    );
    sandbox.run(START, &["find", "inner"]).fails_with("No project found");
    sandbox.start().keys(ctrl('p')).enter("api").wait_in("api");
    sandbox.mkdir("repos/deeper");
    assert_eq!(found(&sandbox, "deep"), "repos/deeper");
}

#[test]
fn the_rules_that_have_text_are_the_ones_read() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/p0/CLAUDE.md", "\u{feff} \r\n");
    for (number, file) in ["AGENTS.md", ".claude/CLAUDE.md", "GEMINI.md", "claude.md"]
        .into_iter()
        .enumerate()
    {
        sandbox.write(&format!("repos/p{number}/{file}"), "The real rules");
        assert!(
            sandbox
                .send(START, &format!("/project p{number}"))
                .ends_with("The real rules"),
            "{file}"
        );
    }
}
