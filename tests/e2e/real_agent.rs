//! The real Claude adapter against a stand-in for its model. `.ci/run` runs this where only loopback exists.

use crate::support::*;

#[test]
#[ignore = "needs claude-agent-acp on PATH; see docs/testing.md"]
fn claude_is_switched_primed_approved_and_resumed() {
    let mut sandbox = Sandbox::new();
    let model = model::start(sandbox.path(FLOATY));
    sandbox.env.remove("FRIDAY_AGENT");
    sandbox.set("ANTHROPIC_BASE_URL", model.url());
    sandbox.set("ANTHROPIC_API_KEY", "not-a-key");
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    sandbox.set("TMPDIR", sandbox.shown("agent"));
    assert!(which::which("claude-agent-acp").is_ok(), "claude-agent-acp is not on PATH");

    let terminal = sandbox.start();
    terminal.keys(ctrl('p')).enter("floa").wait("Reading CLAUDE.md…").wait("The tool said: 1 Rules of floaty.dev");
    terminal.enter("please write note.txt").wait("+ written by the agent").wait("Enter answers");
    assert_eq!(sandbox.read("repos/floaty.dev/note.txt"), "");
    terminal.keys(ENTER).wait("The tool said: File created");
    sandbox.wait_for_state(FLOATY, "idle");
    assert_eq!(sandbox.read("repos/floaty.dev/note.txt"), "written by the agent\n");

    terminal.quit();
    sandbox.stop();
    let terminal = sandbox.start();
    terminal.enter("what did I say").wait(&format!("I was told: {PRIMING} / please write note.txt / what did I say"));
    terminal.lacks("could not resume").wait("· default ·");
}
