//! All modules, and which imports which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::module::{ItemPath, Module};

pub struct Source {
    pub modules: BTreeMap<ItemPath, Module>,
}

impl Source {
    pub fn read() -> Self {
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
    pub fn imports(&self) -> BTreeSet<(ItemPath, ItemPath)> {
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
