//! The picker, and its agreement with the finder.

use std::path::Path;

use friday::model::{RecentProject, Usage};
use friday::project::{self, Folder, Found, Listing, Query, Ranking, Scope};
use proptest::prelude::*;

use crate::support::*;

fn rows(terminal: &Terminal) -> Vec<String> {
    let screen = terminal.screen();
    let rows = screen
        .lines()
        .skip_while(|line| !line.contains("│ ❯"))
        .skip(1)
        .filter_map(|line| line.split('│').nth(1));
    rows.filter_map(|row| row.trim_start_matches([' ', '▸']).split(' ').next())
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_few_letters_and_enter_switch_even_when_typed_at_once() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.keys(format!("{}floa\rpwd\r", ctrl('p')));
    terminal
        .wait("Switched to ~/repos/floaty.dev. Reading CLAUDE.md…")
        .wait("Rules of floaty.dev");
    terminal.wait(&format!("in {0}, running in {0}", sandbox.shown(FLOATY)));
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "pwd"]);
}

#[test]
fn exact_comes_before_substring_before_fuzzy_and_use_orders_each() {
    let sandbox = Sandbox::new();
    for dir in ["a-x-p-i", "api", "my-api", "used-api", "unrelated"] {
        sandbox.mkdir(&format!("repos/{dir}"));
    }
    sandbox.run(START, &["send", "--project", "used-api", "hello"]);
    let terminal = sandbox.terminal(START, &["pick", "api"]);
    terminal.wait("4/9");
    assert_eq!(rows(&terminal), ["api", "used-api", "my-api", "a-x-p-i"]);
}

#[test]
fn a_plain_letter_matches_an_accented_one_fuzzily() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/Café-1");
    sandbox.terminal(START, &["pick", "cafe1"]).wait("▸ Café-1").wait("1/5");
}

#[test]
fn enter_alone_goes_back_and_dot_folders_wait_for_a_query() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/.hidden");
    let terminal = sandbox.start_in_floaty();
    terminal.enter("/project flags").wait_in(FLAGS);
    terminal
        .keys(ctrl('p'))
        .wait("4/5")
        .lacks(".hidden")
        .wait("▸ floaty.dev · open just now")
        .keys(ENTER)
        .wait_in(FLOATY);
    terminal.keys(ctrl('p')).keys("hid").wait("▸ .hidden");
}

#[test]
fn pattern_characters_are_literal() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/!a^b$c'D");
    let terminal = sandbox.terminal(START, &["pick"]);
    terminal.wait("5/5").keys("!^$'D").wait("1/5").keys(ENTER);
    assert_eq!(terminal.exit_code(), 0);
    terminal.wait(&sandbox.shown("repos/!a^b$c'D"));
    assert_eq!(sandbox.status()["running"], false);
}

#[test]
fn leaving_the_picker_prints_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal("", &["pick", "--in", "repos"]);
    terminal.wait("4/4").keys(ESC);
    assert_eq!((terminal.exit_code(), terminal.screen().trim()), (1, ""));
}

#[test]
fn a_long_list_scrolls_to_its_end() {
    let sandbox = Sandbox::new();
    for number in 0..400 {
        sandbox.mkdir(&format!("many/dir{number:03}"));
    }
    let terminal = sandbox.terminal("", &["pick", "--in", "many"]);
    terminal.wait("400/400").keys(DOWN.repeat(450)).wait("▸ dir399");
}

#[test]
fn a_path_query_completes_directories() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/floaty.dev/packages/web");
    let terminal = sandbox.terminal(START, &["pick"]);
    terminal
        .wait("4/4")
        .keys(format!("~/rep{TAB}flo{TAB}"))
        .wait("❯ ~/repos/floaty.dev/");
    terminal.wait_that("the folder and its child", |it| {
        rows(it).iter().take(2).eq(["floaty.dev", "packages"])
    });
    terminal
        .keys("nothing")
        .wait("does not exist")
        .keys(alt('\x7f'))
        .keys(format!("pa{TAB}we{ENTER}"));
    assert_eq!(terminal.exit_code(), 0);
    terminal.wait(&sandbox.shown("repos/floaty.dev/packages/web"));
}

#[test]
fn a_preview_runs_nothing_that_an_unused_folder_configures() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.gitattributes", "* filter=spy");
    sandbox.commit_all(FLOATY);
    let spy = format!("touch {}; cat", sandbox.shown("ran"));
    for setting in ["filter.spy.clean", "core.fsmonitor", "core.pager", "gpg.program"] {
        sandbox.git(FLOATY, &["config", setting, &spy]);
    }
    sandbox.write("repos/floaty.dev/CLAUDE.md", "RULES OF FLOATY.DEV");
    let terminal = sandbox.start();
    terminal
        .keys(ctrl('p'))
        .keys("floa")
        .wait("on main")
        .wait("First commit, just now")
        .wait("RULES OF FLOATY.DEV")
        .lacks("M CLAUDE.md");
    assert!(!sandbox.path("ran").exists());
    terminal
        .keys(ENTER)
        .wait("Enter chooses")
        .keys(ENTER)
        .wait_in(FLOATY)
        .keys(ctrl('p'))
        .keys("floa")
        .wait("M CLAUDE.md");
}

#[test]
fn a_preview_that_hangs_stalls_nothing() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(FLAGS);
    std::fs::remove_file(sandbox.path("repos/flags-demo/.git/config")).unwrap();
    assert!(
        sandbox
            .program_in("mkfifo", FLAGS)
            .arg(".git/config")
            .status()
            .unwrap()
            .success()
    );
    let terminal = sandbox.terminal(START, &["pick"]);
    terminal
        .wait("▸ flags-demo")
        .keys(DOWN)
        .wait("Rules of flashcards-app")
        .keys(UP)
        .wait("Rules of flags-demo")
        .keys(ESC);
}

#[test]
fn the_mouse_chooses_a_row_and_a_tab() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let row = terminal.keys(ctrl('p')).find("floaty.dev");
    terminal.drag(row, row).wait_in(FLOATY);
    let tab = terminal.find("1 start");
    terminal.drag(tab, tab).wait_in(START);
}

#[test]
fn one_key_closes_an_idle_tab_and_then_forgets_the_project() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("far/orchard");
    let terminal = sandbox.start();
    terminal
        .enter("/project ~/far/orchard")
        .enter("wait gate")
        .wait("waiting at")
        .keys(alt('1'))
        .wait("Alive!")
        .keys(ctrl('p'));
    terminal
        .wait("orchard ~/far ● working")
        .keys(ctrl('x'))
        .wait("A turn is running in that tab");
    sandbox.open_gate("gate");
    terminal
        .wait("✓ finished")
        .keys(ctrl('x'))
        .wait_gone("2 orchard")
        .keys(ctrl('x'))
        .wait("4/4")
        .lacks("▸ orchard");
    sandbox.run(START, &["find", "orchard"]).fails_with("No project found");
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_finders_match_is_the_pickers_first_row(
        folders in prop::collection::vec((0..3usize, "[abAB.é!]{1,3}(e\u{301})?", 0..4u32), 1..12),
        query in "[abAB.é!]{1,3}",
    ) {
        let home = tempfile::tempdir().unwrap();
        let dirs = ["siblings", "root", "far"].map(|dir| home.path().join(dir));
        let mut scope = Scope { near: Some(dirs[0].clone()), roots: vec![dirs[1].clone()], ..Scope::default() };
        for (dir, name, times) in folders.into_iter().filter(|(_, name, _)| name != "." && name != "..") {
            std::fs::create_dir_all(dirs[dir].join(&name)).unwrap();
            let project = project::at(&dirs[dir].join(name)).unwrap();
            if times > 0 && scope.recent.iter().all(|recent| recent.project.id != project.id) {
                scope.recent.push(RecentProject { project, usage: Usage { times, last: friday::util::time::Timestamp::now() } });
            }
        }
        let Query::Name { typed, .. } = scope.query(&query) else { return Ok(()) };

        let mut ranking = Ranking::new(Listing::read(&scope).folders);
        let rows: Vec<_> = ranking.filter(&typed).iter().map(|folder| folder.path()).collect();
        match project::find(&scope, &query) {
            Ok(Found::Match(project)) => prop_assert_eq!(rows.first().map(|row| row.as_path()), Some(project.path())),
            Ok(Found::Candidates(candidates)) => prop_assert!(candidates.iter().all(|candidate| rows.contains(&candidate.path))),
            Err(_) => {}
        }
    }

    #[test]
    fn the_rows_do_not_depend_on_what_was_typed_before(
        names in prop::collection::vec("[abeAé \\\\-]{1,5}", 30),
        keys in "[abeé \\\\\u{301}<]{1,12}",
    ) {
        let ranking = || Ranking::new(names.iter().map(|name| Folder::at(&Path::new("/work").join(name), None)).collect());
        let paths = |rows: Vec<&Folder>| rows.into_iter().map(Folder::path).collect::<Vec<_>>();
        let (mut typed_into, mut query) = (ranking(), String::new());
        for key in keys.chars() {
            match key {
                '<' => _ = query.pop(),
                _ => query.push(key),
            }
            prop_assert_eq!(paths(typed_into.filter(&query)), paths(ranking().filter(&query)), "{:?}", query);
        }
    }
}

#[test]
fn the_rest_of_a_preview_shows_while_git_status_runs() {
    let mut sandbox = Sandbox::new();
    sandbox.commit_all(FLOATY);
    sandbox.send(FLOATY, "hello");
    let git = which::which("git").unwrap();
    let slow_git = format!(
        "#!/bin/sh\ncase \"$*\" in *' status '*|'status '*) echo $$ >~/status-pid; exec sleep 60;; esac\nexec '{}' \"$@\"\n",
        git.display()
    );
    sandbox.write("bin/git", slow_git);
    sandbox.chmod("bin/git", 0o755);
    sandbox.set("PATH", format!("{}:{}", sandbox.shown("bin"), sandbox.env["PATH"]));
    let terminal = sandbox.terminal(START, &["pick"]);
    terminal.keys("floa");
    // Friday gives up on git after a while, and a loaded machine may look too late. Then it is asked again.
    wait_until("a preview beside a running `git status`", || {
        terminal.wait("First commit").wait("Rules of floaty.dev");
        let pid = wait_for(|| {
            sandbox
                .read("status-pid")
                .trim()
                .parse::<u32>()
                .map_err(|error| error.to_string())
        });
        if is_alive(pid) {
            signal(pid, rustix::process::Signal::KILL);
            return true;
        }
        terminal.keys(ctrl('u')).keys("flash").wait("Rules of flashcards-app");
        terminal.keys(ctrl('u')).keys("floa");
        false
    });
}
