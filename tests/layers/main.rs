//! Which module may import which. This reads the source, apart from unit tests, and needs no part of it to run.

mod module;
mod source;

use std::collections::BTreeSet;

use module::{ItemPath, Module};
use source::Source;

/// What each module may import, beside `util` and `model`.
#[rustfmt::skip]
const LAYERS: &[(&str, &[&str])] = &[
    ("util", &[]),
    ("model", &[]),
    ("protocol", &[]),
    ("config", &[]),
    ("conversation", &[]),
    ("git", &[]),
    ("agent", &[]),
    ("store", &[]),
    ("project", &["git"]),
    ("client", &["protocol"]),
    ("server", &["protocol", "config", "conversation", "git", "agent", "store", "project"]),
    ("telegram", &["client", "protocol", "config", "store"]),
    ("tui", &["client", "protocol", "config", "project", "store"]),
    ("cli", &["protocol", "config", "git", "agent", "store", "project", "client", "server", "telegram", "tui"]),
];

/// Within a module, each of these may import only those after it.
const ORDERS: &[(&str, &[&str])] = &[
    ("server", &["handlers", "effects", "state"]),
    ("telegram", &["inbound", "outbound", "render"]),
    ("tui", &["app", "components", "widgets", "search", "terminal", "render"]),
];

/// The outside crates that stay behind one module.
const OWNERS: &[(&str, &[&str])] = &[
    ("agent_client_protocol", &["agent"]),
    ("sysinfo", &["agent", "util::process"]),
    ("flate2", &["git"]),
    ("gix_imara_diff", &["util::diff"]),
    ("ring", &["git"]),
    ("rusqlite", &["store"]),
    ("rusqlite_migration", &["store"]),
    ("reqwest", &["telegram"]),
    ("rustls", &["telegram"]),
    ("ratatui", &["tui"]),
    ("ansi_to_tui", &["tui"]),
    ("syntect", &["tui"]),
    ("two_face", &["tui"]),
    ("terminput", &["tui"]),
    ("terminput_crossterm", &["tui"]),
    ("crossterm", &["tui", "config::key", "config::keymap"]),
    ("clap", &["cli"]),
    ("clap_complete", &["cli"]),
    ("clap_mangen", &["cli"]),
];

fn is_within(module: &[String], outer: &str) -> bool {
    format!("{}::", module.join("::")).starts_with(&format!("{outer}::"))
}

#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems: BTreeSet<_> = problems.into_iter().collect();
    assert!(problems.is_empty(), "{problems:#?}");
}

#[track_caller]
fn assert_no_import(is_forbidden: impl Fn(&ItemPath, &ItemPath) -> bool) {
    let forbidden = Source::read()
        .imports()
        .into_iter()
        .filter(|(from, to)| is_forbidden(from, to));
    assert_none(forbidden.map(|(from, to)| format!("{} imports {}", from.join("::"), to.join("::"))));
}

/// The files and folders that are left once all that import nothing, or that nothing imports, are taken away.
fn circles(imports: &BTreeSet<(ItemPath, ItemPath)>) -> Vec<String> {
    // An import counts between the two entries of the innermost folder that holds both its ends.
    let mut edges = Vec::new();
    for (from, to) in imports {
        let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let entry = |module: &ItemPath| match module.get(..=shared) {
            Some(entry) => entry.join("::"),
            None => format!("{}::self", module.join("::")),
        };
        edges.push((
            entry(from),
            entry(to),
            format!("{} imports {}", from.join("::"), to.join("::")),
        ));
    }
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, ..)| from.clone()).collect();
        let imported: BTreeSet<_> = edges.iter().map(|(_, to, _)| to.clone()).collect();
        let count = edges.len();
        edges.retain(|(from, to, _)| imported.contains(from) && importers.contains(to));
        if edges.len() == count {
            return edges.into_iter().map(|(.., import)| import).collect();
        }
    }
}

#[test]
fn the_tables_name_the_modules_that_there_are() {
    let source = Source::read();
    let listed: BTreeSet<_> = LAYERS.iter().map(|(module, _)| *module).collect();
    assert_eq!(
        listed,
        source.modules[&Vec::new()]
            .children
            .iter()
            .map(String::as_str)
            .collect()
    );
    for (module, parts) in ORDERS {
        for part in *parts {
            assert!(
                source.modules.contains_key(&vec![module.to_string(), part.to_string()]),
                "{module}::{part}"
            );
        }
    }
}

#[test]
fn a_module_imports_only_the_layers_below_it() {
    assert_no_import(|from, to| {
        let (Some(from), Some(to)) = (from.first(), to.first()) else {
            return !from.is_empty();
        };
        let is_listed = LAYERS
            .iter()
            .any(|(module, allowed)| module == from && allowed.contains(&to.as_str()));
        let is_common = to == "util" || to == "model" && from != "util";
        from != to && !is_common && !is_listed
    });
}

#[test]
fn front_ends_use_only_their_part_of_the_store() {
    let bridge_may_use = ["store::telegram", "store::handle", "store::write", "store::database"];
    assert_no_import(|from, to| {
        let is_for_bridge = bridge_may_use.iter().any(|part| is_within(to, part));
        is_within(from, "telegram") && is_within(to, "store") && !is_for_bridge
            || is_within(from, "tui") && is_within(to, "store::handle")
    });
}

#[test]
fn imports_within_a_module_point_one_way() {
    assert_no_import(|from, to| {
        ORDERS.iter().any(|(module, parts)| {
            let rank = |path| {
                parts
                    .iter()
                    .position(|part| is_within(path, &format!("{module}::{part}")))
            };
            rank(from).zip(rank(to)).is_some_and(|(from, to)| to < from)
        })
    });
}

#[test]
fn no_files_or_folders_import_each_other() {
    assert_none(circles(&Source::read().imports()));
}

#[test]
fn an_outside_crate_stays_with_its_owner() {
    let source = Source::read();
    let mut problems = Vec::new();
    for (name, owners) in OWNERS {
        let users = source
            .modules
            .iter()
            .filter(|(_, module)| module.paths.iter().any(|path| path[0] == *name));
        let strangers = users.filter(|(user, _)| !owners.iter().any(|owner| is_within(user, owner)));
        problems.extend(strangers.map(|(user, _)| format!("{} uses {name}", user.join("::"))));
    }
    assert_none(problems);
}

#[test]
fn programs_are_started_and_pipes_are_made_without_leaks() {
    let mut problems = Vec::new();
    for file in ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).flatten() {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let starts: usize = [".spawn()", "io::pipe(", "io::pipe)"]
            .iter()
            .map(|call| code.matches(call).count())
            .sum();
        if starts > code.matches("without_pipe_leaks(").count() {
            problems.push(format!("{} needs without_pipe_leaks", file.path().display()));
        }
    }
    assert_none(problems);
}

#[test]
fn these_checks_see_what_they_look_for() {
    let module = |text| Module::parse(text);
    let path = |text: &str| -> ItemPath { text.split_terminator("::").map(str::to_owned).collect() };
    let modules = [
        ("", module("mod a; mod b;")),
        ("a", module("mod one; mod two; pub use one::*;")),
        ("a::one", module("pub struct One;")),
        (
            "a::two",
            module("fn f() { g('\"', \"crate::a::one\"); crate::b::g(); } #[cfg(test)] mod t { use super::One; }"),
        ),
        (
            "b",
            module("use crate::{a::{One as Other}}; // crate::a::two\npub fn g() {}"),
        ),
    ];
    let source = Source {
        modules: modules.into_iter().map(|(name, module)| (path(name), module)).collect(),
    };
    let expected = [("a", "a::one"), ("a::two", "b"), ("b", "a::one")];
    assert_eq!(
        source.imports(),
        expected.map(|(from, to)| (path(from), path(to))).into()
    );
    assert_eq!(circles(&source.imports()), ["a::two imports b", "b imports a::one"]);
}
