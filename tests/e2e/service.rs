//! `friday service`, with a script in the place of `systemctl`.
#![cfg(target_os = "linux")]

use crate::support::*;

const UNIT: &str = ".config/systemd/user/friday.service";

#[test]
fn install_writes_and_starts_the_unit_and_uninstall_undoes_it() {
    let mut sandbox = Sandbox::new();
    sandbox.write("bin/systemctl", "#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\n");
    sandbox.chmod("bin/systemctl", 0o700);
    sandbox.set("PATH", sandbox.shown("bin"));
    sandbox.set("XDG_STATE_HOME", sandbox.shown("state"));
    sandbox.set("FRIDAY_TELEGRAM_TOKEN", bot::TOKEN);

    let printed = sandbox.run("", &["service", "install", "--print"]).out;
    assert!(!sandbox.path(UNIT).exists() && !printed.contains(bot::SECRET));
    assert_eq!(sandbox.run("", &["service", "install"]).code, 0);
    assert_eq!(sandbox.read(UNIT), printed);
    for line in [
        " serve --supervised\n",
        "Restart=on-failure",
        &format!("\"PATH={}\"", sandbox.shown("bin")),
        "\"XDG_STATE_HOME=",
    ] {
        assert!(printed.contains(line), "{line} in {printed}");
    }
    assert_eq!(sandbox.run("", &["service", "uninstall"]).code, 0);
    assert!(!sandbox.path(UNIT).exists());
    let calls = sandbox
        .read("calls")
        .replace("--user ", "")
        .replace(" friday.service", "");
    assert_eq!(calls, "daemon-reload\nenable\nrestart\ndisable --now\ndaemon-reload\n");
}

#[test]
#[ignore = "needs systemd-analyze; see docs/testing.md"]
fn systemd_accepts_the_unit_with_odd_paths() {
    let mut sandbox = Sandbox::new();
    sandbox.mkdir("100% my $bin");
    let program = sandbox.path("100% my $bin/friday");
    assert!(
        sandbox
            .program_in("cp", "")
            .arg(&sandbox.program)
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    sandbox.program = program;
    sandbox.set("XDG_STATE_HOME", sandbox.shown("50%z \"state\""));
    sandbox.set("XDG_RUNTIME_DIR", sandbox.shown("agent"));
    sandbox.write(UNIT, sandbox.run("", &["service", "--print"]).out);
    let verified = Run::of(
        sandbox
            .program_in("systemd-analyze", "")
            .args(["--user", "verify", UNIT])
            .spawn()
            .unwrap(),
    );
    assert!(
        verified.code == 0 && !verified.err.contains("friday.service"),
        "{verified:?}"
    );
}

#[test]
fn the_unit_has_the_proxy_and_a_path_that_lasts_and_no_password() {
    let mut sandbox = Sandbox::new();
    sandbox.mkdir("node/bin");
    sandbox.mkdir("fnm_multishells");
    std::os::unix::fs::symlink(sandbox.path("node"), sandbox.path("fnm_multishells/1_2")).unwrap();
    sandbox.set("PATH", sandbox.shown("fnm_multishells/1_2/bin"));
    sandbox.set("HTTPS_PROXY", "http://127.0.0.1:1");
    sandbox.set("http_proxy", "http://me:hunter2@127.0.0.1:1");
    let run = sandbox.run("", &["service", "--print"]);
    assert!(
        run.out.contains(&format!("\"PATH={}\"", sandbox.shown("node/bin"))),
        "{run:?}"
    );
    assert!(run.out.contains("HTTPS_PROXY=http://127.0.0.1:1") && !run.out.contains("hunter2"));
    assert!(run.err.contains("http_proxy contains a user name or password"));
}
