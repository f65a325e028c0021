//! Which module may import which. This reads the source, apart from unit tests, and needs no part of it to run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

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
    ("tui", &["app", "components", "widgets", "render"]),
];

/// The outside crates that stay behind one module.
const OWNERS: &[(&str, &[&str])] = &[
    ("agent_client_protocol", &["agent"]),
    ("sysinfo", &["agent"]),
    ("flate2", &["git"]),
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
    ("crossterm", &["tui", "config::keymap"]),
    ("crokey", &["tui", "config::keymap"]),
    ("clap", &["cli"]),
    ("clap_complete", &["cli"]),
    ("clap_mangen", &["cli"]),
];

/// A path such as `store::telegram::inbox`, from the root of a crate.
type ItemPath = Vec<String>;

/// One file.
struct Module {
    tokens: Vec<String>,
    children: Vec<String>,
    /// Every path that it names, as written.
    paths: Vec<ItemPath>,
    /// The paths of its `pub use` lines.
    exports: Vec<ItemPath>,
}

struct Source {
    modules: BTreeMap<ItemPath, Module>,
}

impl Source {
    fn read() -> Self {
        let mut source = Self {
            modules: BTreeMap::new(),
        };
        source.add(Vec::new());
        source
    }

    fn add(&mut self, path: ItemPath) {
        let module = Module::parse(&fs::read_to_string(file_of(&path)).unwrap());
        for child in &module.children {
            self.add([&path[..], std::slice::from_ref(child)].concat());
        }
        self.modules.insert(path, module);
    }

    /// Each module, with another whose items it uses.
    fn imports(&self) -> BTreeSet<(ItemPath, ItemPath)> {
        let mut imports = BTreeSet::new();
        for (from, module) in &self.modules {
            for to in module.paths.iter().filter_map(|path| self.resolve(from, path)) {
                if to != *from {
                    imports.insert((from.clone(), to));
                }
            }
        }
        imports
    }

    /// The module that defines what `path` names in `from`. `None` for what is local, or another crate's.
    fn resolve(&self, from: &ItemPath, path: &[String]) -> Option<ItemPath> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if self.modules[&module].children.contains(segment) => module.push(segment.clone()),
                _ if index == 0 => return None,
                _ => return Some(self.find(&module, segment).unwrap_or(module)),
            }
        }
        Some(module)
    }

    /// Follows re-exports to the module that defines `name`.
    fn find(&self, at: &ItemPath, name: &str) -> Option<ItemPath> {
        let module = &self.modules[at];
        if module.defines(name) {
            return Some(at.clone());
        }
        module.exports.iter().find_map(|export| match export.split_last()? {
            (last, _) if last == name => self.resolve(at, export),
            (last, parent) if last == "*" => self.find(&self.resolve(at, parent)?, name),
            _ => None,
        })
    }
}

fn file_of(module: &[String]) -> PathBuf {
    let base = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module.join("/"));
    let candidates = [base.join("lib.rs"), base.join("mod.rs"), base.with_extension("rs")];
    candidates
        .into_iter()
        .find(|file| file.exists())
        .unwrap_or_else(|| panic!("no file for {module:?}"))
}

impl Module {
    fn parse(text: &str) -> Self {
        let tokens = without_tests(&tokenize(text));
        let mut children = Vec::new();
        let mut paths = Vec::new();
        let mut exports = Vec::new();
        let mut at = 0;
        while at + 2 < tokens.len() {
            let before = if at == 0 { "" } else { &tokens[at - 1] };
            if tokens[at] == "mod" {
                assert_eq!(
                    tokens[at + 2],
                    ";",
                    "the module {} needs a file of its own",
                    tokens[at + 1]
                );
                children.push(tokens[at + 1].clone());
            }
            if tokens[at] == "use" && is_word(&tokens[at + 1]) {
                at += 1;
                let used = read_paths(&tokens, &mut at);
                if matches!(before, "pub" | ")") {
                    exports.extend(used.clone());
                }
                paths.extend(used);
            } else if is_word(&tokens[at]) && tokens[at + 1] == "::" && before != "." {
                paths.extend(read_paths(&tokens, &mut at));
            } else {
                at += 1;
            }
        }
        Self {
            tokens,
            children,
            paths,
            exports,
        }
    }

    fn defines(&self, name: &str) -> bool {
        const KEYWORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];
        let top = self.outside_braces();
        let is_plain = top
            .windows(2)
            .any(|pair| KEYWORDS.contains(&pair[0]) && pair[1] == name);
        is_plain || top.windows(3).any(|call| call == ["!", "(", name])
    }

    /// The types of its `impl` blocks that are for no trait.
    fn inherent_impls(&self) -> Vec<&str> {
        let top = self.outside_braces();
        let mut types = Vec::new();
        for (at, token) in top.iter().enumerate() {
            if *token != "impl" || at > 0 && !matches!(top[at - 1], "{" | ";" | "]") {
                continue;
            }
            let mut depth = 0;
            let mut words = Vec::new();
            for &token in top[at + 1..]
                .iter()
                .take_while(|token| !matches!(**token, "{" | "where"))
            {
                match token {
                    "<" => depth += 1,
                    ">" => depth -= 1,
                    _ if depth == 0 => words.push(token),
                    _ => {}
                }
            }
            if !words.contains(&"for") {
                types.extend(words.last());
            }
        }
        types
    }

    /// Of each block, only the opening brace is left.
    fn outside_braces(&self) -> Vec<&str> {
        let mut top = Vec::new();
        let mut depth = 0;
        for token in &self.tokens {
            if depth == 0 {
                top.push(token.as_str());
            }
            depth += brace_step(token);
        }
        top
    }
}

fn brace_step(token: &str) -> i32 {
    i32::from(token == "{") - i32::from(token == "}")
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// Reads `a::b` or `a::{b, c::d}` at `at`, and moves past it.
fn read_paths(tokens: &[String], at: &mut usize) -> Vec<ItemPath> {
    let mut start = Vec::new();
    while is_word(&tokens[*at]) || tokens[*at] == "*" {
        start.push(tokens[*at].clone());
        *at += 1;
        if tokens[*at] != "::" {
            return vec![start];
        }
        *at += 1;
    }
    if tokens[*at] != "{" {
        return vec![start];
    }
    let mut paths = Vec::new();
    *at += 1;
    while tokens[*at] != "}" {
        match tokens[*at].as_str() {
            "," => *at += 1,
            "as" => *at += 2,
            _ => paths.extend(
                read_paths(tokens, at)
                    .into_iter()
                    .map(|rest| [start.clone(), rest].concat()),
            ),
        }
    }
    *at += 1;
    paths
}

fn without_tests(tokens: &[String]) -> Vec<String> {
    const ATTRIBUTE: [&str; 7] = ["#", "[", "cfg", "(", "test", ")", "]"];
    let mut kept = Vec::new();
    let mut rest = tokens;
    while let Some(first) = rest.first() {
        if rest.get(..ATTRIBUTE.len()).is_none_or(|start| start != ATTRIBUTE) {
            kept.push(first.clone());
            rest = &rest[1..];
            continue;
        }
        let mut depth = 0;
        let item_end = rest.iter().position(|token| {
            depth += brace_step(token);
            depth == 0 && matches!(token.as_str(), "}" | ";")
        });
        rest = &rest[item_end.unwrap() + 1..];
    }
    kept
}

/// Words and signs, without comments, strings and characters.
fn tokenize(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = comment_or_literal(rest).unwrap_or_else(|| {
            let word = rest
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(rest.len());
            let sign = if rest.starts_with("::") || rest.starts_with("->") {
                2
            } else {
                first.len_utf8()
            };
            tokens.push(rest[..word.max(sign)].to_owned());
            word.max(sign)
        });
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The length of the one that `text` starts with.
fn comment_or_literal(text: &str) -> Option<usize> {
    let past = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    if text.starts_with("//") {
        return Some(past(2, "\n"));
    }
    if text.starts_with("/*") {
        return Some(past(2, "*/"));
    }
    if let Some(raw) = text.strip_prefix("br").or(text.strip_prefix('r'))
        && let Some(inside) = raw.trim_start_matches('#').strip_prefix('"')
    {
        let hashes = &raw[..raw.len() - inside.len() - 1];
        return Some(past(text.len() - inside.len(), &format!("\"{hashes}")));
    }
    let mut chars = text.char_indices();
    let (_, quote) = chars.next()?;
    let is_character = quote == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return Some(at + 1);
        }
        if c == '\\' {
            chars.next();
        }
    }
    None
}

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
fn a_types_methods_are_in_the_file_that_defines_it() {
    let mut problems = Vec::new();
    for (path, module) in &Source::read().modules {
        let foreign = module.inherent_impls().into_iter().filter(|name| !module.defines(name));
        problems.extend(foreign.map(|name| format!("{} has methods of {name}", path.join("::"))));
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
        (
            "a::one",
            module("pub struct One; impl One {} impl<T: Fn() -> u8> Two<T> {} impl Clone for Three {}"),
        ),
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
    assert_eq!(source.modules[&path("a::one")].inherent_impls(), ["One", "Two"]);
}
