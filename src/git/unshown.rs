//! Lists the uncommitted changes that `/diff` cannot show. These are changes inside submodules, and changes in the
//! checkout outside the project's folder.

use std::path::Path;

use anyhow::Result;

use super::checkout::checkout_top;
use super::run::Git;
use crate::model::FilePath;
use crate::util::files::relative_to;
use crate::util::text::name_some;

/// Returns a sentence for each kind of change that the diff leaves out.
pub fn notes(project: &Path) -> Result<Vec<String>> {
    let project = &project.canonicalize()?;
    let Some(top) = checkout_top(project) else {
        return Ok(Vec::new());
    };
    if top == project && !top.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let arguments = [
        "status",
        "--porcelain=v2",
        "-z",
        "--no-renames",
        "--ignore-submodules=none",
    ];
    let output = Git::at(top).bytes(&arguments)?;
    let mut in_submodules = Vec::new();
    let mut outside = Vec::new();
    for line in output.split(|byte| *byte == 0) {
        // The first field says how many fields come before the path.
        let field_count = match line.first() {
            Some(b'1') => 9,
            Some(b'u') => 11,
            Some(b'?') => 2,
            _ => continue,
        };
        let fields: Vec<_> = line.splitn(field_count, |byte| *byte == b' ').collect();
        let file = top.join(FilePath(fields[fields.len() - 1].to_vec()).as_path());
        let shown = FilePath::from(relative_to(&file, project).as_path());
        if !file.starts_with(project) && !project.starts_with(&file) {
            outside.push(shown);
        } else if fields
            .get(2)
            .is_some_and(|state| matches!(state, [b'S', _, b'M', _] | [b'S', _, _, b'U']))
        {
            in_submodules.push(shown);
        }
    }
    let mut notes = Vec::new();
    if !in_submodules.is_empty() {
        let names = name_some(&in_submodules);
        notes.push(format!(
            "These submodules have uncommitted changes that are not shown: {names}"
        ));
    }
    if !outside.is_empty() {
        let names = name_some(&outside);
        notes.push(format!(
            "These uncommitted changes are outside the project's folder, and are not shown: {names}"
        ));
    }
    Ok(notes)
}
