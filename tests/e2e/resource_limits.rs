//! A hostile machine: no space, no permission, a broken database, a stuck terminal, an upgrade.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use crate::support::*;

const DATABASE: &str = ".local/state/friday/friday.db";
const SOCKET: &str = ".local/state/friday/friday.sock";

fn bytes(sandbox: &Sandbox) -> Vec<u8> {
    std::fs::read(sandbox.path(DATABASE)).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_full_disk_nothing_is_acknowledged_and_nothing_is_lost() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve_with(":");
    let terminal = sandbox.start();
    terminal.enter("wait gate && echo streamed").wait("waiting at gate");
    sandbox.allow_files_of(Some(1));
    sandbox.open_gate("gate");
    terminal
        .wait("<streamed>")
        .enter("/project floaty")
        .wait("Free some disk space")
        .wait_in(START);
    terminal
        .enter("echo refused")
        .wait_draft("echo refused")
        .wait("The draft is not saved");
    assert_eq!(sandbox.status()["projects"].as_array().unwrap().len(), 1);

    sandbox.allow_files_of(None);
    terminal.keys(ENTER).wait("<refused>");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%passed gate.<streamed>'");
    assert_eq!(sandbox.prompts(START), ["wait gate && echo streamed", "echo refused"]);
    sandbox.stop();
    server.wait().unwrap();
}

#[test]
fn a_read_only_state_directory_is_named() {
    let sandbox = Sandbox::new();
    sandbox.mkdir(".local/state/friday");
    let sandbox = sandbox.unprivileged();
    sandbox.chmod(".local/state/friday", 0o500);
    sandbox
        .run(START, &["send", "hello"])
        .fails_with("friday.lock\" (check its permissions");
    assert_eq!(sandbox.run(START, &["find", "floaty"]).code, 0);
}

#[test]
fn a_database_that_is_damaged_newer_or_foreign_is_left_untouched() {
    let garble = |range: std::ops::Range<usize>| {
        move |sandbox: &Sandbox| {
            let mut content = bytes(sandbox);
            let end = range.end.min(content.len());
            content[range.start..end].fill(0xab);
            sandbox.write(DATABASE, content);
        }
    };
    let set_version = |version: u32| {
        move |sandbox: &Sandbox| sandbox.database().pragma_update(None, "user_version", version).unwrap()
    };
    let spoilers = [
        (&garble(0..100) as &dyn Fn(&Sandbox), "is damaged"),
        (&garble(4096..usize::MAX), "is damaged"),
        (&set_version(999), "written by a newer Friday"),
        (&set_version(0), "some other program's"),
    ];
    for (spoil, message) in spoilers {
        let sandbox = Sandbox::new();
        sandbox.send(START, "hello");
        sandbox.stop();
        spoil(&sandbox);
        let before = bytes(&sandbox);
        sandbox.run(START, &["send", "hello"]).fails_with(message);
        let terminal = sandbox.terminal(START, &[]);
        assert_eq!(terminal.exit_code(), 1);
        assert!(
            terminal
                .screen()
                .replace(['\n', ' '], "")
                .contains(&message.replace(' ', ""))
        );
        assert!(sandbox.run(START, &["doctor"]).out.contains(message));
        assert!(bytes(&sandbox) == before);
    }
}

#[test]
fn damage_that_is_found_late_stops_all_writing() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "hello");
    sandbox.stop();
    let page: u32 = sandbox
        .database()
        .query_row(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'prompts_by_project'",
            [],
            |row| row.get(0),
        )
        .unwrap();
    let mut content = bytes(&sandbox);
    content[(page as usize - 1) * 4096..][..4096].fill(0xab);
    sandbox.write(DATABASE, &content);
    sandbox.run(START, &["send", "again"]).fails_with("is damaged");
    sandbox
        .run(START, &["send", "/project floaty"])
        .fails_with("is damaged");
    sandbox.stop();
    assert!(bytes(&sandbox) == content);
}

#[test]
fn a_client_that_stops_reading_holds_up_nobody_and_catches_up() {
    use rustix::process::Signal;
    let sandbox = Sandbox::new();
    sandbox.write("agent/long", "0123456789 ".repeat(100_000));
    let terminal = sandbox.start();
    terminal.enter("hello").wait("heard");
    let script = sandbox.spawn(
        START,
        &[
            "send",
            &format!("wait gate{} && echo end", " && recite long && tools 1".repeat(8)),
        ],
    );
    terminal.wait("waiting at gate");
    signal(terminal.pid(), Signal::STOP);
    signal(script.id(), Signal::STOP);
    sandbox.open_gate("gate");
    assert_eq!(sandbox.send(START, "echo other"), "<other>");
    signal(terminal.pid(), Signal::CONT);
    signal(script.id(), Signal::CONT);
    terminal.wait("<end>").wait("<other>");
    assert_eq!(Run::of(script).out.matches("0123456789 ").count(), 800_000);
}

#[test]
#[cfg(target_os = "linux")]
fn kill_restarts_from_the_binary_that_is_on_disk_now() {
    let mut sandbox = Sandbox::new();
    let (built, installed) = (sandbox.program.clone(), sandbox.path("friday"));
    let install = |sandbox: &Sandbox| {
        assert!(
            sandbox
                .program_in("install", "")
                .arg(&built)
                .arg(&installed)
                .status()
                .unwrap()
                .success()
        )
    };
    install(&sandbox);
    sandbox.program = installed.clone();
    let terminal = sandbox.start_in_floaty();
    let running = || std::fs::read_link(format!("/proc/{}/exe", sandbox.server_pid())).unwrap();
    install(&sandbox);
    assert_ne!(running(), installed);
    terminal.enter("/kill").wait("Alive! (resumed");
    assert_eq!(running(), installed);
    sandbox.kill_server();
    terminal.enter("echo back").wait("<back>");
}

#[test]
fn a_server_of_another_version_is_named_and_can_be_stopped_and_restarted() {
    let sandbox = Sandbox::new();
    sandbox.mkdir(".local/state/friday");
    let listener = UnixListener::bind(sandbox.path(SOCKET)).unwrap();
    let old_server = std::thread::spawn(move || {
        let answer = |mut client: UnixStream| {
            let handshake = BufReader::new(&client).lines().next().unwrap().unwrap();
            client
                .write_all(b"{\"version\":\"0.0.1+0\",\"pid\":1,\"on_demand\":true}\n")
                .unwrap();
            serde_json::from_str::<serde_json::Value>(&handshake).unwrap()["intent"].clone()
        };
        // It comes back from its own path after a restart, and leaves only when it is asked to make way.
        let mut intents: Vec<_> = listener.incoming().flatten().take(7).map(answer).collect();
        let (last, _) = listener.accept().unwrap();
        drop(listener);
        intents.push(answer(last));
        intents
    });
    sandbox
        .run(START, &["send", "hello"])
        .fails_with("The background process is Friday 0.0.1+0");
    assert_eq!(
        [&["stop"][..], &["send", "/kill"]].map(|args| sandbox.run(START, args).code),
        [0, 0]
    );
    assert!(
        sandbox
            .read(".local/state/friday/friday.log")
            .contains("the server has started")
    );
    assert_eq!(
        old_server.join().unwrap(),
        [
            "attach",
            "peek",
            "stop",
            "attach",
            "restart",
            "attach",
            "peek",
            "take_over"
        ]
    );

    // And the other way round.
    let terminal = sandbox.start();
    UnixStream::connect(sandbox.path(SOCKET))
        .map(|mut server| {
            server
                .write_all(b"{\"version\":\"9.0.0+99\",\"intent\":\"stop\"}\n")
                .unwrap();
            assert!(std::io::read_to_string(server).unwrap().contains("\"pid\""));
        })
        .unwrap();
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn settings_read_the_same_however_they_were_saved_or_say_why_not() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("mine/orchard");
    let find = |content: &[u8]| {
        sandbox.write(".config/friday/config.toml", content);
        sandbox.run(START, &["find", "orchard"])
    };
    let clean = "agent = 'claude'\nroots = ['~/mine']\n[keys]\npicker = 'ctrl-t'\n";
    for saved in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("claude", "Claude").replace("ctrl-t", "Ctrl+T"),
    ] {
        assert_eq!(find(saved.as_bytes()).out.trim_end(), sandbox.shown("mine/orchard"));
    }
    find(clean.replace("roots", "Roots").as_bytes()).fails_with("line 2: unknown setting `Roots`");
    find(clean.replace('\'', "”").as_bytes()).fails_with("line 1: ");
    find(
        &format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .fails_with("UTF-8");
}
