//! The picker and the completions, with projects on another machine.

use crate::support::*;

const API: &str = "repos/api";

/// Returns a local machine, and a host with a project that the local machine does not have.
fn machines() -> (Sandbox, RemoteHost) {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.configure("roots = [\"~/repos\"]");
    devbox.write("repos/api/CLAUDE.md", "Rules of the remote api");
    devbox.write("repos/api/src/only-there.rs", "");
    (local, devbox)
}

fn start_in_api(local: &Sandbox, devbox: &RemoteHost) -> Terminal {
    let terminal = local.start();
    terminal.keys(format!("{}devbox:api\r", ctrl('p'))).wait_in(API);
    devbox.wait_for_state(API, "idle");
    terminal
}

#[test]
fn a_remote_row_has_a_preview_and_a_tab_and_can_be_closed_and_forgotten() {
    let (local, devbox) = machines();
    devbox.commit_all(API);
    devbox.write("repos/api/src/only-there.rs", "changed");
    devbox.mkdir("repos/odd\u{1b}[2J\nname");
    let terminal = local.start();
    terminal.keys(ctrl('p')).wait("devbox:odd").keys("api");
    terminal.wait("▸ devbox:api").wait("devbox:~/repos/api");
    terminal.wait("on main").wait("Rules of the remote api");
    terminal.keys(ENTER).wait_in(API);
    devbox.wait_for_state(API, "idle");

    // The previous project comes first, whatever its machine is.
    terminal.keys(ctrl('p')).wait("▸ start").keys(ENTER).wait_in(START);
    terminal.keys(ctrl('p')).wait("▸ devbox:api").wait("just now");
    terminal.wait("M src/only-there.rs").keys(ctrl('x'));
    wait_until("the tab to close", || {
        !terminal.screen().lines().next().unwrap().contains("api")
    });
    terminal.keys(ctrl('x'));
    devbox.wait_for_row("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM projects WHERE path LIKE '%/api' AND uses > 0)");
}

#[test]
fn paths_and_nested_projects_are_found_on_the_machine_that_the_query_means() {
    let (local, devbox) = machines();
    devbox.write("repos/acme/billing/CLAUDE.md", "Rules of billing");
    devbox.mkdir("far/remote-orchard");
    local.mkdir("far/local-orchard");
    let terminal = start_in_api(&local, &devbox);
    terminal
        .keys(ctrl('p'))
        .keys("bill")
        .wait("▸ devbox:billing ~/repos/acme");
    terminal
        .keys(ctrl('u'))
        .keys("~/far/")
        .wait("devbox:remote-orchard")
        .lacks("local-orchard");
    terminal.keys("rem\t").wait("❯ devbox:~/far/remote-orchard/");
    terminal
        .keys("x")
        .wait(&format!("{}\" does not exist", devbox.shown("far/remote-orchard/x")));
    terminal
        .keys(ctrl('u'))
        .keys("local:~/far/loc\t")
        .wait("❯ local:~/far/local-orchard/");
    terminal.keys(ctrl('u')).keys("floaty\r").wait_in(FLOATY);
    devbox.wait_for_state(FLOATY, "idle");
    assert!(local.prompts(FLOATY).is_empty());
}

#[test]
fn completions_come_from_the_right_machine_and_do_not_wait_for_a_link_that_is_down() {
    let (local, devbox) = machines();
    local.write("repos/start/only-here.rs", "");
    let terminal = start_in_api(&local, &devbox);
    terminal.keys("see @only\t").wait_draft("see @src/only-there.rs");
    terminal.keys(ctrl('u')).keys("/project local:floa\t");
    terminal
        .wait_draft("/project local:~/repos/floaty.dev")
        .keys(ENTER)
        .wait_in(FLOATY);
    local.wait_for_state(FLOATY, "idle");
    terminal
        .keys("/project api\t")
        .wait_draft("/project devbox:~/repos/api");
    terminal.keys(ENTER).wait_in(API);

    devbox.refuse();
    devbox.cut();
    terminal.keys(ctrl('p')).wait("devbox is not connected");
    terminal.keys(ESC).wait_gone("Projects");
    terminal.keys("@only\t!").wait_draft("@only!");
    terminal.keys(ctrl('p')).wait("devbox is not connected");
    terminal.keys("devbox:").wait("Connection refused");
    devbox.mkdir("repos/added-meanwhile");
    devbox.accept();
    terminal.wait("devbox:added-meanwhile");
}

#[test]
fn a_host_that_hangs_delays_no_local_row_and_esc_ends_the_wait_for_it() {
    let (local, devbox) = machines();
    devbox.hang();
    let terminal = local.start();
    terminal.keys(format!("{}floa\r", ctrl('p'))).wait_in(FLOATY);
    terminal
        .keys(ctrl('p'))
        .keys("devbox:api\r")
        .wait("❯ devbox:api")
        .wait("Connecting to devbox…");
    terminal.keys(ESC).wait_gone("Connecting to devbox…");
    terminal.keys(ctrl('p')).keys("api\r").wait("❯ api");
    devbox.resume();
    terminal.wait_in(API);
}
