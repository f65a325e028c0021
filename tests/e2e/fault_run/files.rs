//! The files that turns write, and undos take away.

use super::records::texts;
use crate::support::*;

/// Makes a folder of files, and then notes that it has.
pub const WRITING: &str =
    "sh d=$(mktemp -d \"$PWD/XXXXXXXX\"); for f in a b c; do echo $f > $d/$f; done; echo $d >> $AGENT_DIR/wrote && ";

pub fn check_that_redo_brings_all_back(sandbox: &Sandbox) {
    let storages = sandbox.path(".local/state/friday/checkpoints");
    let has_undone = |id: &str| {
        let dirs = storages
            .read_dir()
            .unwrap()
            .map(|storage| storage.unwrap().path().join("conversations").join(id));
        let mut records = dirs.flat_map(|dir| dir.read_dir()).flatten();
        records.any(|record| {
            std::fs::read_to_string(record.unwrap().path())
                .unwrap()
                .contains(r#""kind":{"undo""#)
        })
    };
    let mut redone = 0;
    for (id, _) in texts(sandbox, "SELECT CAST(id AS TEXT), project FROM conversations")
        .iter()
        .filter(|(id, _)| has_undone(id))
    {
        let redo = || sandbox.run("", &["send", "--conversation", id, "/redo"]);
        let mut run = redo();
        while run.code == 0 {
            redone += 1;
            run = redo();
        }
        run.fails_with("There is nothing to redo.");
    }
    let wrote = sandbox.read("agent/wrote");
    for dir in wrote.lines() {
        let files = ["a", "b", "c"].map(|name| std::fs::read_to_string(format!("{dir}/{name}")).unwrap_or_default());
        assert!(
            files.concat() == "a\nb\nc\n" && std::fs::read_dir(dir).unwrap().count() == 3,
            "{dir} has {files:?}"
        );
    }
    println!("{} folders written, {redone} undos redone", wrote.lines().count());
}
