//! Shells, editors, logins and images in the tab of another machine.

use std::fs;

use crate::support::*;

/// A folder name that each shell would misread, if it were not passed as text.
const ODD: &str = "repos/it's $(a) \\ !b";

fn open(local: &Sandbox, devbox: &RemoteHost, dir: &str) -> Terminal {
    let terminal = local.start();
    terminal.enter(&format!("/project {}", devbox.qualified(dir)));
    terminal.wait("Switched to").enter("echo ready").wait_answer("<ready>");
    terminal
}

fn uploads(host: &Sandbox) -> Vec<Vec<u8>> {
    let folders = fs::read_dir(host.path(".local/state/friday/uploads"))
        .into_iter()
        .flatten();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    files.flat_map(|file| fs::read(file.unwrap().path())).collect()
}

#[test]
fn the_shell_and_the_editor_are_the_hosts_own() {
    let (mut local, mut devbox) = Sandbox::with_devbox();
    local.set("EDITOR", "false");
    devbox.write(&format!("{ODD}/a $b.txt"), "old\n");
    devbox.commit_all(ODD);
    devbox.write(&format!("{ODD}/a $b.txt"), "new\n");
    devbox.write("edit", "#!/bin/sh\necho \"edited on $WHERE\" >> \"$2\"");
    devbox.chmod("edit", 0o755);
    devbox.change(|machine| {
        machine.set("EDITOR", machine.shown("edit"));
        machine.set("WHERE", "the-host");
    });
    let terminal = open(&local, &devbox, ODD);
    terminal.enter("/diff").wait("c comment");
    terminal
        .keys("e")
        .wait("edited on the-host")
        .keys(ESC)
        .wait_gone("c comment");

    terminal.enter("!").wait("Starting a shell");
    terminal.enter("echo $WHERE > made; exit").wait("<ready>");
    assert_eq!(devbox.read(&format!("{ODD}/made")), "the-host\n");

    devbox.refuse();
    devbox.cut();
    terminal
        .wait("Cannot reach devbox")
        .enter("!")
        .wait("Nothing was started");
}

#[test]
fn a_login_runs_on_the_host_and_a_failure_stays_readable() {
    let (local, devbox) = Sandbox::with_devbox();
    let terminal = open(&local, &devbox, START);
    terminal
        .enter("/login word")
        .wait("Type the secret word")
        .enter("wrong");
    terminal.wait("Logging in failed").wait("Press Enter").keys(ENTER);
    terminal.wait("The program on devbox failed");
    terminal
        .enter("/login word")
        .wait("Type the secret word")
        .enter("sesame");
    terminal.wait("Logged in.");
    assert!(devbox.path("agent/login").exists() && !local.path("agent/login").exists());
}

#[test]
fn only_a_dropped_or_pasted_image_is_uploaded() {
    let (mut local, devbox) = Sandbox::with_devbox();
    let image = |mark: &[u8]| [PNG, mark].concat();
    local.wrap_program("wl-paste", "cat ~/copied.png");
    local.set("WAYLAND_DISPLAY", "stand-in");
    for name in ["typed", "dropped", "copied", "answer"] {
        local.write(&format!("{name}.png"), image(name.as_bytes()));
    }
    local.write("large.png", image(&vec![0; 4 << 20]));
    let terminal = open(&local, &devbox, START);
    terminal
        .paste(&local.shown("large.png"))
        .wait("over the limit of 3750 KiB");
    terminal.paste(&format!("echo @{} typed", local.shown("typed.png")));
    terminal.keys(ENTER).wait_answer("typed>");
    assert!(uploads(&devbox).is_empty());

    // The upload and the prompt are both lost with the link and the terminal, and are sent again.
    devbox.hang();
    terminal.keys("blocks ").paste(&local.shown("dropped.png"));
    terminal.wait("-pasted/").keys(ENTER).wait_draft("");
    terminal.wait("Sending: blocks");
    drop(terminal);
    devbox.cut();
    devbox.resume();
    let terminal = local.terminal(START, &[]);
    terminal.wait_answer("image/png");
    assert_eq!(uploads(&devbox), [image(b"dropped")]);

    terminal.keys(ctrl('v'));
    wait_until("the upload", || uploads(&devbox).contains(&image(b"copied")));

    terminal.wait(".png").keys(ctrl('c')).wait_draft("");
    terminal.enter("run ls").wait("Allow").keys(ctrl('l'));
    terminal.wait("Tab answers").keys(TAB).wait("back to the list");
    terminal.paste(&local.shown("answer.png"));
    wait_until("the upload", || uploads(&devbox).contains(&image(b"answer")));
}
