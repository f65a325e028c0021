//! Checks that `REVISION` in `src/protocol/wire.rs` is raised whenever a type that travels on the wire changes.
//!
//! Two programs with the same revision assume that they understand each other. This test reads the definitions of the
//! wire's types from the source, and compares them with `types.txt`. To accept a change, run:
//!
//! ```sh
//! FRIDAY_UPDATE_WIRE=1 cargo test --test wire
//! ```
//!
//! That raises `REVISION` and rewrites `types.txt`. The test cannot see a change inside a conversion function, such as
//! one that `#[serde(try_from)]` names. After such a change, raise `REVISION` by hand and run the same command.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The types that are sent as whole messages. All types that they contain are checked too.
const MESSAGES: [&str; 10] = [
    "Handshake",
    "HandshakeReply",
    "ClientInfo",
    "NumberedRequest",
    "Event",
    "Snapshot",
    "ProxyHello",
    "HostProgram",
    "ToProxy",
    "FromProxy",
];
const REVISION_PREFIX: &str = "const REVISION: u32 = ";

/// The text of each type's definition, by the type's name.
type Definitions = BTreeMap<String, String>;

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

fn read_sources(dir: &Path) -> String {
    let mut files: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut source = String::new();
    for file in files {
        if file.is_dir() {
            source += &read_sources(&file);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            source += &fs::read_to_string(file).unwrap();
        }
    }
    source
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c))
        .filter(|word| !word.is_empty())
}

/// Finds the type aliases and the serializable types in source that rustfmt has formatted. Comments and all attributes
/// except serde's are left out, because they do not affect the wire.
fn definitions(source: &str) -> Definitions {
    let mut found = Definitions::new();
    let mut lines = source
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with("//"));
    while let Some(line) = lines.next() {
        let mut text = String::new();
        if line.starts_with("pub type ") {
            text = format!("{line}\n");
        } else if !line.trim().starts_with("use ") && words(line).any(|word| word == "Serialize") {
            let mut depth = 0;
            for line in lines.by_ref() {
                let code = line.trim();
                if code == ")]" && text.is_empty() || code.starts_with("#[") && !code.starts_with("#[serde") {
                    continue;
                }
                text += &format!("{line}\n");
                depth += code.matches('{').count();
                depth -= code.matches('}').count();
                if depth == 0 && code.ends_with(['}', ';']) {
                    break;
                }
            }
        }
        let mut from_keyword = words(&text).skip_while(|word| !["struct", "enum", "type"].contains(word));
        if let Some(name) = from_keyword.nth(1) {
            found.entry(name.to_owned()).or_default().push_str(&text);
        }
    }
    found
}

/// Returns the definitions of `messages` and of every type that they contain, sorted by name.
fn describe(source: &str, messages: &[&str]) -> String {
    let all = definitions(source);
    let mut waiting = messages.to_vec();
    // A macro defines the id types, under a name such as `$name`.
    waiting.extend(all.keys().map(String::as_str).filter(|name| name.starts_with('$')));
    let mut reached = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        if reached.insert(name) {
            waiting.extend(words(&all[name]).filter(|word| all.contains_key(*word)));
        }
    }
    let texts: Vec<_> = reached.into_iter().map(|name| all[name].as_str()).collect();
    texts.join("\n")
}

#[test]
fn the_revision_is_raised_when_a_type_on_the_wire_changes() {
    let source = read_sources(&path("src/protocol")) + &read_sources(&path("src/model"));
    let types = describe(&source, &MESSAGES);

    let wire = fs::read_to_string(path("src/protocol/wire.rs")).unwrap();
    let revision_line = wire.lines().find(|line| line.starts_with(REVISION_PREFIX)).unwrap();
    let mut revision: u32 = revision_line[REVISION_PREFIX.len()..]
        .trim_end_matches(';')
        .parse()
        .unwrap();

    let snapshot = fs::read_to_string(path("tests/wire/types.txt")).unwrap();
    let (heading, stored_types) = snapshot.split_once("\n\n").unwrap();
    let stored_revision: u32 = heading.strip_prefix("Revision ").unwrap().parse().unwrap();

    if std::env::var_os("FRIDAY_UPDATE_WIRE").is_some() {
        if types != stored_types && revision <= stored_revision {
            revision = stored_revision + 1;
            let raised = wire.replace(revision_line, &format!("{REVISION_PREFIX}{revision};"));
            fs::write(path("src/protocol/wire.rs"), raised).unwrap();
        }
        fs::write(path("tests/wire/types.txt"), format!("Revision {revision}\n\n{types}")).unwrap();
        return;
    }
    let changed: Vec<_> = types
        .split("\n\n")
        .filter(|text| !stored_types.contains(text))
        .collect();
    assert!(
        types == stored_types && revision == stored_revision,
        "The wire differs from tests/wire/types.txt. To raise REVISION and update that file, run \
         `FRIDAY_UPDATE_WIRE=1 cargo test --test wire`.\n\n{}",
        changed.join("\n\n")
    );
}

#[test]
fn only_a_change_that_can_reach_the_wire_counts() {
    let source = "\
#[derive(Serialize)]
pub struct Message {
    /// The body.
    pub body: Body,
}
#[derive(Clone, Serialize)]
#[serde(rename_all = \"snake_case\")]
pub enum Body {
    Page { first: Seq },
}
pub type Seq = u32;
#[derive(Serialize)]
pub struct Stored(bool);
";
    let counts = |old, new| describe(&source.replace(old, new), &["Message"]) != describe(source, &["Message"]);
    assert!(counts("first", "last"));
    assert!(counts("u32", "u64"));
    assert!(counts("snake_case", "lowercase"));
    assert!(!counts("The body.", "The content."));
    assert!(!counts("Clone, ", ""));
    assert!(!counts("bool", "u8"));
}
