//! A journey through the real `ssh` and `sshd`. No port is opened: ssh starts `sshd -i` as its `ProxyCommand`.

use std::path::Path;

use rustix::process::Signal;

use crate::support::*;

/// Sets up `remote` as the host `devbox`, with fish as its login shell and with sshd's own short `PATH`.
fn set_up(local: &mut Sandbox, remote: &Sandbox) {
    let (here, there) = (local.home.display().to_string(), remote.home.display());
    // The last four settings are meant for the user's own sessions. Friday has to work in spite of them.
    let settings = format!(
        "ProxyCommand unshare --mount sh {here}/link.sh
        RequestTTY force
        RemoteCommand false
        LocalForward {here}/no/such/folder/socket {here}/unused
        ExitOnForwardFailure yes"
    );
    openssh::set_up(local, remote, &which::which("fish").unwrap(), &settings);
    // Killing `cat` cuts the connection.
    local.write(
        "link.sh",
        format!("umount -n {there} && sh -c 'echo $$ > {here}/wire; exec cat' | sh {here}/sshd.sh\n"),
    );
    local.configure(r#"hosts = ["devbox"]"#);

    remote.configure(&format!("agent = {:?}", script_agent()));
    remote.mkdir(".cargo/bin");
    std::os::unix::fs::symlink(&remote.program, remote.path(".cargo/bin/friday")).unwrap();
    remote.write(
        ".config/fish/config.fish",
        "echo Welcome to devbox\nif status is-interactive; set -x AGENT_DIR ~/agent; end\n",
    );
}

fn cut(local: &Sandbox) {
    signal(local.read("wire").trim().parse().unwrap(), Signal::KILL);
}

#[test]
#[ignore = "needs OpenSSH, fish and user namespaces"]
fn a_remote_project_works_through_real_ssh_after_a_cut_and_a_sign_in() {
    let remote = Sandbox::new();
    let mut local = Sandbox::new();
    local.set("LOCAL_SECRET", "secret");
    set_up(&mut local, &remote);

    // An empty disk covers the host's home folder, for the terminal and for all that it starts except sshd.
    let hide = r#"mount -n -t tmpfs none "$1" && exec "$0""#;
    let (program, home) = (local.program.to_str().unwrap(), remote.home.to_str().unwrap());
    let arguments = ["--map-root-user", "--mount", "sh", "-c", hide, program, home];
    let terminal = Terminal::open(&local, Path::new("unshare"), START, &arguments, (120, 40));
    terminal.wait("Alive!");
    terminal.enter(&format!("/project devbox:~/{FLOATY}"));
    terminal.wait_answer("Rules of floaty.dev");
    terminal.enter("env LOCAL_SECRET").wait_answer("LOCAL_SECRET is unset");

    cut(&local);
    terminal.enter("echo after the cut").wait_answer("<after the cut>");

    openssh::keygen(&local, &["-p", "-P", "", "-N", PASSPHRASE, "-f", "user_key"]);
    cut(&local);
    terminal.wait("Permission denied").wait("To sign in");
    terminal.keys(ENTER).wait("Enter passphrase").enter(PASSPHRASE);
    terminal.wait("<after the cut>").wait_gone("To sign in");
    terminal.enter("echo signed in").wait_answer("<signed in>");

    let sent = [PRIMING, "env LOCAL_SECRET", "echo after the cut", "echo signed in"];
    assert_eq!(remote.prompts(FLOATY), sent);
    assert!(local.agent_log("session/prompt").is_empty());
    // End the master connection that the sign-in has left.
    cut(&local);
}
