//! Builds the rows of the completion list, and finds the row that Enter completes if the user has not selected a row.

use crate::model::{AgentSlashCommand, mention};
use crate::protocol::{CommandName, commands};
use crate::tui::search::{Hit, ProjectSources};
use crate::util::text::one_line;

pub struct CompletionRow {
    pub label: String,
    pub detail: String,
    /// The text that replaces the typed word.
    pub text: String,
}

/// Returns the commands whose names contain `typed`, which starts with a slash. The closest matches come first.
pub fn command_rows(typed: &str, agent_commands: &[AgentSlashCommand]) -> Vec<CompletionRow> {
    let row = |name: String, arguments: &str, does: &str| CompletionRow {
        label: format!("{name} {arguments}").trim_end().to_owned(),
        detail: does.to_owned(),
        text: format!("{name} "),
    };
    let mut rows: Vec<_> = commands()
        .map(|own| row(format!("/{}", own.name), own.arguments, own.does))
        .collect();
    for command in agent_commands {
        // If Friday has a command with the same name, the agent's command needs a second slash.
        let slashes = if CommandName::find(&command.name).is_some() {
            "//"
        } else {
            "/"
        };
        rows.push(row(
            format!("{slashes}{}", command.name),
            &command.arguments,
            &command.about,
        ));
    }
    let typed = typed.to_lowercase();
    rows.retain(|row| command_name(row)[1..].contains(&typed[1..]));
    rows.sort_by_cached_key(|row| {
        let name = command_name(row);
        (name != typed, !name.starts_with(&typed))
    });
    rows
}

fn command_name(row: &CompletionRow) -> String {
    row.text.trim_end().to_lowercase()
}

/// Returns the index of the only command that starts with `typed`. Returns `None` if `typed` is a whole name already.
pub fn obvious_command(typed: &str, rows: &[CompletionRow]) -> Option<usize> {
    let typed = typed.to_lowercase();
    let mut starting = (0..rows.len()).filter(|index| command_name(&rows[*index]).starts_with(&typed));
    let only = starting.next()?;
    (starting.next().is_none() && command_name(&rows[only]) != typed).then_some(only)
}

pub fn file_row(path: String) -> CompletionRow {
    CompletionRow {
        text: format!("{} ", mention::of(&path)),
        label: path,
        detail: String::new(),
    }
}

/// Returns the index of the first file whose name starts with `typed`, in any letter case. If `typed` includes
/// folders, the file must be directly inside those folders.
pub fn obvious_file(typed: &str, rows: &[CompletionRow]) -> Option<usize> {
    if typed.is_empty() || typed.ends_with('/') {
        return None;
    }
    let typed = typed.to_lowercase();
    let typed_parts = typed.split('/').count();
    rows.iter().position(|row| {
        let path = row.label.trim_end_matches('/').to_lowercase();
        let start = path
            .rmatch_indices('/')
            .nth(typed_parts - 1)
            .map_or(0, |(slash, _)| slash + 1);
        path[start..].starts_with(&typed)
    })
}

/// Returns the row for a project. A local folder with the same parent as the current project is completed to its name.
/// Any other folder is completed to its path, with its machine in front if that is needed.
pub fn project_row(hit: &Hit, sources: &ProjectSources) -> CompletionRow {
    let name = hit.folder.name().into_owned();
    if sources.is_found_by_name(hit) {
        return CompletionRow {
            text: name.clone(),
            label: name,
            detail: String::new(),
        };
    }
    let text = sources.path_query(hit);
    match hit.disk.host() {
        Some(host) => CompletionRow {
            label: host.qualify(&name),
            detail: hit.abbreviate(&hit.folder.path()),
            // A host is not trusted, so it cannot put line breaks or control characters into the draft.
            text: one_line(&text),
        },
        None => CompletionRow {
            label: name,
            detail: hit.short_path(),
            text,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(typed: &str) -> Vec<CompletionRow> {
        let command = |name: &str, arguments: &str| AgentSlashCommand {
            name: name.to_owned(),
            about: String::new(),
            arguments: arguments.to_owned(),
        };
        command_rows(typed, &[command("compact", "[FOCUS]"), command("jobs", "")])
    }

    #[test]
    fn a_command_is_obvious_only_if_no_other_starts_with_the_typed_text() {
        for (typed, completed) in [
            ("/stat", Some("/status ")),
            ("/COMP", Some("/compact ")),
            ("/jo", Some("/jobs ")),
            ("//j", Some("//jobs ")),
            ("/projec", None),
            ("/mode", None),
            ("/status", None),
            ("/tatus", None),
            ("/", None),
        ] {
            let rows = offered(typed);
            let found = obvious_command(typed, &rows).map(|index| rows[index].text.as_str());
            assert_eq!(found, completed, "{typed}");
        }
    }

    #[test]
    fn rows_show_arguments_and_a_second_slash_for_a_name_that_friday_has() {
        assert_eq!(offered("/comp")[0].label, "/compact [FOCUS]");
        let jobs = offered("/jobs");
        assert!(jobs[0].label.starts_with("/jobs ["));
        assert_eq!(jobs[1].label, "//jobs");
    }

    #[test]
    fn a_file_is_obvious_only_if_its_name_starts_with_the_typed_text() {
        let rows = ["main/domain.rs", "src/ui/Main.rs", "src/", "docs/日本語.md"].map(|path| file_row(path.to_owned()));
        for (typed, found) in [
            ("mai", Some(1)),
            ("ui/m", Some(1)),
            ("sr", Some(2)),
            ("日本", Some(3)),
            ("src/m", None),
            ("mn", None),
            ("main/", None),
            ("", None),
        ] {
            assert_eq!(obvious_file(typed, &rows), found, "{typed}");
        }
    }
}
