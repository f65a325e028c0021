//! How long another client waits while the server is under strain.

use std::thread;
use std::time::{Duration, Instant};

use friday::client::Connector;
use friday::model::{Draft, PageRange, Paths};
use friday::protocol::{Action, ClientInfo, Command, Outcome, Request};

use crate::bound;
use crate::probe::millis;
use crate::support::{FLAGS, FLOATY, Sandbox};

const LIMIT: f64 = 50.0;

pub fn measure() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve_with(":");
    sandbox.send(FLAGS, "/project .");
    let mut rng = fastrand::Rng::with_seed(1);
    let text: String = (0..1_000_000)
        .map(|at| if at % 8 == 7 { ' ' } else { rng.lowercase() })
        .collect();
    sandbox.write("agent/long", text);
    sandbox.send(FLOATY, &["recite long"; 10].join(" && tools 1 && "));

    let delete = || assert_eq!(sandbox.run(FLOATY, &["send", "--yes", "/delete"]).code, 0);
    bound(
        "another client's slowest reply during a `/delete` of 10 MB",
        "ms",
        slowest_reply(&sandbox, true, delete),
        LIMIT,
    );

    let lock = || {
        sandbox.run(FLOATY, &["send", "--no-wait", "wait gate && flood 20000"]);
        let other_program = sandbox.database();
        other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
        sandbox.open_gate("gate");
        sandbox.run(FLOATY, &["send", "refused"]).fails_with("Another program");
    };
    bound(
        "the same while the database is locked for 5 s, with text streaming",
        "ms",
        slowest_reply(&sandbox, false, lock),
        LIMIT,
    );

    let flood = || assert!(sandbox.send(FLOATY, "flood 500000").ends_with("FLOOD-DONE"));
    bound(
        "the same during a flood of 500,000 chunks",
        "ms",
        slowest_reply(&sandbox, true, flood),
        LIMIT,
    );
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    });
    bound(
        "the server's peak memory over those three",
        "MiB",
        peak.unwrap() / 1024.0,
        100.0,
    );
    sandbox.stop();
    server.wait().unwrap();
}

/// Asks about another project's conversation, again and again, for as long as `strain` runs.
fn slowest_reply(sandbox: &Sandbox, with_writes: bool, strain: impl FnOnce() + Send) -> f64 {
    let state = sandbox.path(".local/state/friday");
    let paths = Paths {
        home: sandbox.home.clone(),
        config: state.clone(),
        data: state.clone(),
        state,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let (mut connection, _) = runtime
        .block_on(Connector::new(paths, ClientInfo::default()).unwrap().connect())
        .unwrap();
    let conversation = connection.replica().active().unwrap().id;
    thread::scope(|scope| {
        let strain = scope.spawn(strain);
        let mut slowest = Duration::ZERO;
        while !strain.is_finished() {
            let mut requests = vec![
                Request::to(conversation, Command::Status),
                Request::to(conversation, Command::Cancel),
                Request::Read {
                    conversation,
                    range: PageRange::Latest,
                },
            ];
            if with_writes {
                requests.push(Request::to(
                    conversation,
                    Action::SaveDraft(Draft::prompt(format!("{:?}", Instant::now()))),
                ));
            }
            for request in requests {
                let asked = Instant::now();
                let reply = runtime.block_on(connection.ask(request, |_| {})).unwrap();
                slowest = slowest.max(asked.elapsed());
                assert_ne!(reply.outcome, Outcome::Failed, "{}", reply.text);
            }
            thread::sleep(Duration::from_millis(2));
        }
        millis(slowest)
    })
}
