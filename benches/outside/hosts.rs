//! A project on another machine, beside `ssh -t devbox friday`. Both use the real `ssh` and `sshd` on a slow network.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use crate::probe::{Probe, millis};
use crate::support::{ENTER, ESC, FLOATY, RemoteHost, Run, START, Sandbox, ctrl, openssh, script_agent, wait_until};
use crate::table::{beside, bound, compare, missing, report};
use crate::usage::Usage;
use crate::{FRIDAY, RUNS, SLOW_RUNS, median_of, medians};

const ROUND_TRIP: Duration = Duration::from_millis(100);
/// Long enough for all that a key has caused to cross the network.
const QUIET: Duration = Duration::from_millis(400);
const IDLE: Duration = Duration::from_secs(10);
const OVER_SSH: &str = "`ssh -t devbox friday`";

pub fn measure() {
    if which::which("ssh").is_err() || !Path::new(openssh::SSHD).exists() {
        return missing("projects on other machines", "sshd");
    }
    measure_dead_hosts();

    let (local, devbox) = machines();
    let mut probe = Probe::start(&local, START, &["ssh", "-t", "devbox", FRIDAY, "floaty"]);
    let [ssh_echo, ssh_picker, ssh_enter] = waits(&mut probe, &devbox, "▸ zebra");
    drop(probe);
    devbox.send(FLOATY, "echo ready");
    let mut probe = Probe::start(&local, START, &[FRIDAY, "devbox:floaty"]);
    let [echo, picker, enter] = waits(&mut probe, &devbox, "▸ devbox:zebra");
    compare("key echo in a remote tab", "ms", echo, (OVER_SSH, Some(ssh_echo)), 0.1);
    let work = "a key in the picker, until it selects a remote project";
    compare(work, "ms", picker, (OVER_SSH, Some(ssh_picker)), 0.1);
    let round_trip = ("one round trip", Some(millis(ROUND_TRIP)));
    compare("Enter to the remote agent", "ms", enter, round_trip, 1.5);
    beside("the same", "ms", enter, (OVER_SSH, Some(ssh_enter)));

    measure_idle(&mut probe, &local);
    measure_return(&mut probe, &devbox);
    drop(probe);
    measure_send(&local);
}

/// Adds the real OpenSSH to a local machine. The stand-in for ssh then only plays the network between ssh and sshd.
fn use_openssh(local: &mut Sandbox, host: &Sandbox) {
    let (agent, here) = (script_agent(), local.home.display());
    let sshd = format!("unshare --map-root-user --mount sh {here}/sshd.sh");
    let settings = format!("ProxyCommand {agent} --ssh {here}/.hosts -- %h {sshd}");
    openssh::set_up(local, host, Path::new("/bin/sh"), &settings);
}

fn machines() -> (Sandbox, RemoteHost) {
    let (mut local, devbox) = Sandbox::with_devbox();
    use_openssh(&mut local, &devbox);
    devbox.set_latency(ROUND_TRIP);
    devbox.configure(&format!("roots = ['~/repos']\nagent = {:?}", script_agent()));
    devbox.write(".profile", "export AGENT_DIR=~/agent");
    devbox.mkdir("repos/zebra");
    devbox.send(FLOATY, "/project floaty");
    devbox.send(FLOATY, "echo ready");
    (local, devbox)
}

/// Returns the times of a key's echo, of a key in the picker, and from Enter until the agent has the prompt.
fn waits(probe: &mut Probe, devbox: &Sandbox, selected_row: &str) -> [f64; 3] {
    probe.time(probe.started, "floaty.dev ·");
    probe.time(probe.started, "<ready>");
    medians(RUNS, |_| {
        let word = fastrand::u32(..);
        probe.press(&format!("echo {word}"));
        probe.idle(QUIET);
        let echo = time_change(probe, "x", &format!("❯ echo {word}x"));
        probe.idle(QUIET);
        let enter = time_enter(probe, devbox);
        probe.idle(QUIET);

        probe.time_keys(&ctrl('p'), "zebra");
        probe.idle(QUIET);
        let picker = time_change(probe, "z", selected_row);
        probe.press(ESC);
        probe.idle(QUIET);
        [echo, picker, enter]
    })
}

/// Like [`Probe::time_keys`], but makes sure that the keys are what brings the text.
fn time_change(probe: &mut Probe, keys: &str, text: &str) -> f64 {
    let screen = probe.screen();
    assert!(!screen.contains(text), "{text:?} is there too early on\n{screen}");
    probe.time_keys(keys, text)
}

fn time_enter(probe: &Probe, devbox: &Sandbox) -> f64 {
    let prompts = || devbox.agent_log("session/prompt");
    let earlier = prompts().len();
    let pressed = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    probe.press(ENTER);
    wait_until("the prompt", || prompts().len() > earlier);
    (prompts()[earlier]["at"].as_f64().unwrap() - pressed) * 1e3
}

fn measure_idle(probe: &mut Probe, local: &Sandbox) {
    let alone = Sandbox::new();
    let mut other = Probe::start(&alone, START, &[FRIDAY]);
    other.time(other.started, "Alive!");
    other.time_keys("echo ready\r", "<ready>");
    other.time_keys(&ctrl('p'), "floaty");
    other.press(ESC);
    probe.idle(IDLE / 2);

    let pids = [probe.pid(), other.pid()];
    let usage = || (pids.map(Usage::of_process), Usage::of_program(local, "ssh"));
    let (([before, alone_before], ssh_before), bytes) = (usage(), probe.bytes);
    probe.idle(IDLE);
    let ([after, alone_after], ssh) = usage();
    let work = "resident memory of an idle terminal with one connected host";
    beside(work, "MiB", after.resident, ("no hosts", Some(alone_after.resident)));
    report("resident memory of its ssh", "MiB", ssh.resident);
    let without_hosts = ("no hosts", Some(alone_after.cpu - alone_before.cpu));
    beside(
        "CPU of that terminal over 10 s",
        "ms",
        after.cpu - before.cpu,
        without_hosts,
    );
    report("CPU of its ssh over 10 s", "ms", ssh.cpu - ssh_before.cpu);
    bound("its output over 10 s", "bytes", (probe.bytes - bytes) as f64, 0.0);
}

/// Times how long a tab takes to show a turn that ran while the link was down.
fn measure_return(probe: &mut Probe, devbox: &RemoteHost) {
    let [after_cut, after_silence] = medians(SLOW_RUNS, |run| {
        devbox.refuse();
        devbox.cut();
        // The key comes just after an attempt has failed, which is the worst moment.
        probe.time(Instant::now(), "Cannot reach devbox");
        devbox.send(FLOATY, &format!("echo cut {run}"));
        devbox.accept();
        let after_cut = time_change(probe, &ctrl('e'), &format!("<cut {run}>"));

        devbox.strand();
        devbox.send(FLOATY, &format!("echo silent {run}"));
        probe.time(Instant::now(), "devbox has stopped answering");
        let after_silence = time_change(probe, &ctrl('e'), &format!("<silent {run}>"));
        devbox.resume();
        [after_cut, after_silence]
    });
    bound("from a key to back in step, after a cut link", "ms", after_cut, 3000.0);
    bound("the same, after a silent link", "ms", after_silence, 3000.0);
}

fn measure_send(local: &Sandbox) {
    let time = |program: &str, arguments: &[&str]| {
        median_of(|_| {
            let mut command = local.program_in(program, START);
            let began = Instant::now();
            let run = Run::of(command.args(arguments).stdin(Stdio::null()).spawn().unwrap());
            assert_eq!(run.out, "<sent>\n", "{run:?}");
            millis(began.elapsed())
        })
    };
    let ours = time(FRIDAY, &["send", "--project", "devbox:floaty", "echo sent"]);
    let over_ssh = time("ssh", &["devbox", FRIDAY, "send --project floaty 'echo sent'"]);
    let work = "`friday send --project devbox:floaty`, until it exits";
    beside(work, "ms", ours, ("`ssh devbox friday send`", Some(over_ssh)));
}

fn measure_dead_hosts() {
    let (alone, mut local) = (Sandbox::new(), Sandbox::new());
    let hosts = ["refusing", "silent", "lost"].map(|name| local.add_host(name));
    use_openssh(&mut local, &hosts[0]);
    hosts[0].refuse();
    hosts[1].hang();
    hosts[2].hang();
    for sandbox in [&alone, &local] {
        sandbox.send(FLOATY, "/project floaty");
        sandbox.send(FLOATY, "echo ready");
    }
    // These times are a few milliseconds, so they need more runs than the others.
    let [frame, switch, frame_alone, switch_alone] = medians(RUNS * RUNS, |_| {
        let ([frame, switch], [frame_alone, switch_alone]) = (start_and_switch(&local), start_and_switch(&alone));
        [frame, switch, frame_alone, switch_alone]
    });
    let work = "first frame with three dead hosts";
    compare(work, "ms", frame, ("no hosts", Some(frame_alone)), 1.2);
    let work = "a local switch with three dead hosts";
    compare(work, "ms", switch, ("no hosts", Some(switch_alone)), 1.2);
}

/// Returns the times until the first frame that shows a conversation, and from Enter until another project is shown.
fn start_and_switch(sandbox: &Sandbox) -> [f64; 2] {
    sandbox.send(START, "/project .");
    std::thread::sleep(QUIET / 4);
    let mut probe = Probe::start(sandbox, START, &[FRIDAY]);
    let frame = probe.time(probe.started, "Rules of start");
    probe.time_keys("/project floaty", "❯ /project floaty");
    probe.idle(QUIET / 2);
    [frame, time_change(&mut probe, ENTER, "<ready>")]
}
