//! The link to another machine, through the library.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use friday::client::remote::{HostError, HostLink, HostStatus, LinkEvent, Ssh};
use friday::model::{Origin, Paths};
use friday::protocol::{
    Abilities, Channel, Event, Lookup, NumberedRequest, PROXY_GREETING, RemoteClient, Request, ShutdownReason, wire,
};
use futures::executor::block_on;
use rustix::process::Signal;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::support::*;

fn ssh(local: &Sandbox) -> Ssh {
    let paths = Paths {
        home: local.home.clone(),
        config: local.path(".config/friday"),
        state: local.path(".local/state/friday"),
        data: local.path(".local/share/friday"),
    };
    Ssh::new("devbox".parse().unwrap(), &paths).with_program(local.path("bin/ssh"))
}

const CLIENT: RemoteClient = RemoteClient {
    origin: Origin::Terminal,
    abilities: Abilities::TERMINAL,
    agent: None,
};

struct Link {
    handle: HostLink,
    events: UnboundedReceiver<LinkEvent>,
}

impl Link {
    fn start(local: &Sandbox) -> Self {
        let (handle, events) = HostLink::start(ssh(local), CLIENT);
        Self { handle, events }
    }

    /// Waits for the next link, and takes its snapshot.
    #[track_caller]
    fn opened(&mut self) -> Channel {
        let mut channel = wait_for(|| match self.events.try_recv() {
            Ok(LinkEvent::Opened(channel, _)) => Ok(channel),
            _ => Err(format!("a link, but the status is {:?}", self.handle.status())),
        });
        assert!(matches!(channel.events.try_recv(), Ok(Event::Snapshot(_))));
        channel
    }

    #[track_caller]
    fn down(&self) -> HostError {
        wait_for(|| match self.handle.status() {
            HostStatus::Down(error) => Ok(error),
            other => Err(format!("the link to be down, but it is {other:?}")),
        })
    }

    #[track_caller]
    fn wait(&self, status: HostStatus) {
        wait_until(&format!("{status:?}"), || self.handle.status() == status);
    }

    /// Presses keys for longer than the first pause between two attempts.
    fn keep_typing(&self) {
        for _ in 0..30 {
            self.handle.poke();
            sleep(Duration::from_millis(50));
        }
    }
}

/// Switches to a project of the host, without waiting for the reply.
fn switch(channel: &Channel, devbox: &RemoteHost, project: &str) {
    let request = Request::switch(devbox.shown(project));
    channel.requests.send(NumberedRequest { number: 1, request }).unwrap();
}

fn run_with_input(mut command: Command, input: &str) -> Run {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    Run::of(child)
}

/// Makes the host's `friday` record the process id of each proxy, and returns a function that reads those ids.
fn record_proxies(devbox: &RemoteHost) -> impl Fn() -> Vec<u32> {
    devbox.replace_friday(r#"echo $$ >> "$HOME/proxies"; exec "$REAL" "$@""#);
    || devbox.read("proxies").lines().map(|pid| pid.parse().unwrap()).collect()
}

#[test]
fn a_link_skips_a_banner_and_comes_back_after_a_cut() {
    let (local, devbox) = Sandbox::with_devbox();
    // A start-up file may also read a line of the link's input.
    devbox.replace_friday(r#"read -r line; exec "$REAL" "$@""#);
    devbox.print_banner("Welcome!\n{\"not\": \"a message\"}\nno newline");
    let mut link = Link::start(&local);
    let first = link.opened();
    assert_eq!(link.handle.status(), HostStatus::Connected);
    assert_eq!(link.handle.info().unwrap().paths.home, devbox.home);

    devbox.cut();
    let _second = link.opened();
    assert!(first.events.is_closed());
    assert_eq!(devbox.connections(), 2);
}

#[test]
fn a_dead_host_is_tried_again_and_a_lookup_fails_meanwhile() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.refuse();
    let mut link = Link::start(&local);
    let failed = block_on(link.handle.look_up(Lookup::Nested)).unwrap_err();
    assert!(
        failed.contains("Cannot reach devbox") && failed.contains("Connection refused"),
        "{failed}"
    );
    assert!(matches!(link.down(), HostError::Unreachable(_)));

    devbox.accept();
    let _channel = link.opened();
    block_on(link.handle.look_up(Lookup::Nested)).unwrap();
}

#[test]
fn a_host_that_cannot_be_used_gets_one_short_and_safe_message() {
    let greet = format!("echo '{PROXY_GREETING}{}'", wire::version());
    let old_usage = "echo \"error: unexpected argument '--stdio' found\" >&2; exit 2";
    let cases = [
        ("exec no-such-program".to_owned(), "Friday is not installed on devbox"),
        (old_usage.to_owned(), "Friday on devbox is too old"),
        (
            format!("echo '{PROXY_GREETING}0.0.9+99'"),
            "To upgrade Friday on devbox",
        ),
        (
            format!("echo '{PROXY_GREETING}99.0.0+1'"),
            "To upgrade Friday on this machine",
        ),
        (
            r"printf '\033]0;title\007 no shell here\n'; exit 1".to_owned(),
            "no shell here",
        ),
        ("yes".to_owned(), "printed too much text"),
        ("yes >&2".to_owned(), "printed too much text"),
        (format!("{greet}; yes garbage"), "not a valid message"),
        (format!("{greet}; cat /dev/zero"), "is too long"),
    ];
    let (local, devbox) = Sandbox::with_devbox();
    for (script, expected) in cases {
        devbox.replace_friday(&script);
        let error = Link::start(&local).down();
        let is_clear = |text: &str| text.contains(expected) && text.len() < 1200 && !text.contains('\x1b');
        assert!(
            matches!(&error, HostError::Unusable(text) if is_clear(text)),
            "{script}: {error:?}"
        );
    }
}

#[test]
fn missing_ssh_and_bad_settings_on_the_host_are_named() {
    let (local, devbox) = Sandbox::with_devbox();
    let (handle, events) = HostLink::start(ssh(&local).with_program(local.path("no-ssh")), CLIENT);
    assert!(matches!(Link { handle, events }.down(), HostError::Unusable(text) if text.contains("OpenSSH")));

    devbox.configure("no_such_setting = 1");
    let mut link = Link::start(&local);
    let error = link.down();
    assert!(
        matches!(&error, HostError::Unusable(text) if text.contains("no_such_setting")),
        "{error}"
    );
    devbox.configure("");
    link.handle.retry();
    link.opened();
}

#[test]
fn an_old_server_on_the_host_is_reported_and_left_alone() {
    use std::io::{BufRead, BufReader};

    let (local, devbox) = Sandbox::with_devbox();
    devbox.mkdir(".local/state/friday");
    let socket = std::os::unix::net::UnixListener::bind(devbox.path(".local/state/friday/friday.sock")).unwrap();
    socket.set_nonblocking(true).unwrap();
    let link = Link::start(&local);
    let (mut client, _) = wait_for(|| socket.accept().map_err(|error| error.to_string()));
    client.set_nonblocking(false).unwrap();
    let handshake = BufReader::new(&client).lines().next().unwrap().unwrap();
    assert!(handshake.contains("attach"), "{handshake}");
    writeln!(client, r#"{{"version": "0.0.1+1", "pid": 0, "on_demand": true}}"#).unwrap();

    assert!(matches!(link.down(), HostError::Unusable(text) if text.contains("`friday send /kill` on devbox")));
    assert!(
        socket.accept().is_err(),
        "the proxy asked the server for something else"
    );
}

#[test]
fn a_passphrase_is_asked_for_only_by_a_sign_in() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.require_passphrase();
    let mut link = Link::start(&local);
    assert!(matches!(link.down(), HostError::NeedsSignIn(text) if text.contains("Permission denied (publickey)")));
    link.keep_typing();
    assert_eq!(devbox.connections(), 1);

    assert_eq!(run_with_input(link.handle.ssh().sign_in(), PASSPHRASE).code, 0);
    link.handle.retry();
    link.opened();
}

#[test]
fn a_login_link_is_shown_once_while_ssh_waits() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.require_login_link();
    let mut link = Link::start(&local);
    assert!(matches!(link.down(), HostError::NeedsSignIn(text) if text.contains(LOGIN_LINK)));
    link.keep_typing();
    devbox.open_login_link();
    let _channel = link.opened();
    assert_eq!(devbox.connections(), 1);
}

#[test]
fn a_silent_link_recovers_when_data_arrives() {
    let (local, devbox) = Sandbox::with_devbox();
    let mut link = Link::start(&local);
    let channel = link.opened();
    devbox.hang();
    assert_eq!(
        block_on(link.handle.look_up(Lookup::Nested)).unwrap_err(),
        "devbox does not answer."
    );
    assert_eq!(link.handle.status(), HostStatus::Silent);
    devbox.resume();
    link.wait(HostStatus::Connected);
    assert!(!channel.events.is_closed());
}

#[test]
fn a_key_replaces_a_silent_link_whose_requests_then_never_run() {
    let (local, devbox) = Sandbox::with_devbox();
    let proxies = record_proxies(&devbox);
    let mut link = Link::start(&local);
    let old = link.opened();
    devbox.strand();
    switch(&old, &devbox, FLAGS);
    link.wait(HostStatus::Silent);
    link.handle.poke();
    let new = link.opened();
    // The server has closed the old connection, although nothing has reached the old proxy.
    wait_until("the old proxy to end", || !is_alive(proxies()[0]));

    devbox.resume();
    switch(&new, &devbox, FLOATY);
    devbox.wait_for_state(FLOATY, "idle");
    assert!(devbox.conversations(FLAGS).is_empty());
}

#[test]
fn a_key_that_the_host_has_not_answered_replaces_the_link_when_it_falls_silent() {
    let (local, devbox) = Sandbox::with_devbox();
    let mut link = Link::start(&local);
    let _old = link.opened();
    devbox.strand();
    // Keys are pressed only before the link counts as silent.
    link.keep_typing();
    wait_until("the silence", || {
        matches!(link.events.try_recv(), Ok(LinkEvent::Status(HostStatus::Silent)))
    });
    // If the keys had been forgotten, the old link would recover now, and no new link would open.
    devbox.resume();
    link.opened();
}

#[test]
fn a_dead_master_connection_is_avoided() {
    let (local, devbox) = Sandbox::with_devbox();
    assert_eq!(run_with_input(ssh(&local).sign_in(), "").code, 0);
    devbox.strand_master();
    Link::start(&local).opened();
}

#[test]
fn a_proxy_that_fails_after_its_greeting_is_quoted() {
    let (local, devbox) = Sandbox::with_devbox();
    let greet = format!("echo '{PROXY_GREETING}{}'", wire::version());
    devbox.replace_friday(&format!(
        r"{greet}; printf 'ÿ[2J No space left
' >&2; exit 1"
    ));
    let error = Link::start(&local).down().to_string();
    assert!(error.contains("No space left") && !error.contains('\x1b'), "{error}");
}

#[test]
fn typing_gets_past_a_hanging_attempt_without_an_ssh_for_each_key() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.hang();
    let began = Instant::now();
    let mut link = Link::start(&local);
    link.keep_typing();
    wait_until("a second attempt", || devbox.connections() >= 2);
    assert!(devbox.connections() as u64 <= 1 + began.elapsed().as_secs());

    devbox.strand();
    link.handle.poke();
    link.opened();
}

#[test]
fn the_link_follows_a_restart_and_a_crash_but_not_a_stop() {
    let (local, devbox) = Sandbox::with_devbox();
    let mut link = Link::start(&local);
    let _first = link.opened();
    devbox.agree("", "/kill");
    let _second = link.opened();
    devbox.kill_server();
    let mut third = link.opened();

    devbox.stop();
    assert!(matches!(link.down(), HostError::Unusable(text) if text.contains("stopped on devbox")));
    let last = std::iter::from_fn(|| third.events.try_recv().ok()).last();
    assert!(
        matches!(last, Some(Event::Shutdown(ShutdownReason::Stopped))),
        "{last:?}"
    );
    let connections = devbox.connections();
    link.keep_typing();
    assert_eq!(devbox.connections(), connections);
    link.handle.retry();
    link.opened();
}

#[test]
fn neither_ssh_nor_the_proxy_outlives_a_killed_terminal() {
    let (mut local, devbox) = Sandbox::with_devbox();
    let proxies = record_proxies(&devbox);
    let hanging = local.add_host("hanging");
    hanging.hang();
    let ssh = local
        .read("bin/ssh")
        .replace("exec ", r#"echo $$ >> "$HOME/sshs"; exec "#);
    local.write("bin/ssh", ssh);
    let terminal = local.start();
    devbox.server_pid();
    wait_until("the attempt that hangs", || hanging.connections() > 0);

    signal(terminal.pid(), Signal::KILL);
    for pid in local
        .read("sshs")
        .lines()
        .map(|pid| pid.parse().unwrap())
        .chain(proxies())
    {
        wait_until("the process to end", || !is_alive(pid));
    }
}

/// Checks a host on which only the start-up file of an interactive `shell` knows where `friday` is.
fn works_with_login_shell(shell: &str, startup_file: &str, settings: &str) {
    let (local, mut devbox) = Sandbox::with_devbox();
    devbox.change(|machine| {
        std::fs::rename(machine.path("bin"), machine.path("tools")).unwrap();
        machine.set("PATH", "/usr/bin:/bin");
        machine.set("SHELL", which::which(shell).unwrap().to_str().unwrap());
        machine.write(startup_file, settings);
        machine.mkdir(".nvm/versions/node/v9.0.0/bin");
        machine.mkdir(".nvm/versions/node/v24.1.0/bin");
    });
    let mut link = Link::start(&local);
    let channel = link.opened();
    switch(&channel, &devbox, FLOATY);
    devbox.wait_for_state(FLOATY, "idle");
    assert_eq!(devbox.send(FLOATY, "env GREETING"), "GREETING is hello");
    assert!(
        devbox
            .send(FLOATY, "env PATH")
            .contains(".nvm/versions/node/v24.1.0/bin")
    );

    let text = "it's \"$HOME\" `id` (a) \\n \\\\ !! *\n%s é; ~";
    let run = run_with_input(
        link.handle
            .ssh()
            .friday_in_terminal(&["send", "--project", &devbox.shown(FLOATY), "--", text]),
        "",
    );
    assert_eq!(devbox.prompts(FLOATY).last().unwrap(), text, "{run:?}");
}

const POSIX_SETTINGS: &str =
    "case $- in *i*) echo Hi; read -r line; export PATH=$HOME/tools:$PATH GREETING=hello; esac";

#[test]
fn friday_and_the_users_variables_are_found_through_bash() {
    works_with_login_shell("bash", ".bash_profile", POSIX_SETTINGS);
}

#[test]
#[ignore = "needs zsh, fish and tcsh"]
fn friday_and_the_users_variables_are_found_through_other_shells() {
    works_with_login_shell("zsh", ".zshrc", POSIX_SETTINGS);
    let fish = "echo Hi; if status is-interactive; set -x PATH ~/tools $PATH; set -x GREETING hello; end";
    works_with_login_shell("fish", ".config/fish/config.fish", fish);
    let csh = "echo Hi\nif ($?prompt) then\nsetenv PATH ~/tools:$PATH\nsetenv GREETING hello\nendif\n";
    works_with_login_shell("tcsh", ".tcshrc", csh);
}

#[test]
fn a_start_up_file_that_hangs_does_not_block_the_link() {
    let (local, mut devbox) = Sandbox::with_devbox();
    devbox.change(|machine| machine.set("SHELL", which::which("bash").unwrap().to_str().unwrap()));
    devbox.write(".bash_profile", "echo $$ > ~/shell; sleep 600");
    Link::start(&local).opened();
    wait_until("the shell to end", || {
        !is_alive(devbox.read("shell").trim().parse().unwrap())
    });
}

#[test]
fn a_project_may_be_named_proxy() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/proxy/CLAUDE.md", "Rules of proxy");
    sandbox.terminal(START, &["proxy"]).wait("Rules of proxy");
}
