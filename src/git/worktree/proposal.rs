//! Writes the title and the description of a pull request from the branch's commit messages.

use std::collections::HashSet;

use anyhow::Result;

use super::comparison::Comparison;

pub struct Proposal {
    pub title: String,
    pub body: String,
}

impl Proposal {
    /// Takes the title from the branch's first commit. The body is that commit's body, or lists all the commits.
    pub fn of(comparison: &Comparison, proposed: &HashSet<String>, branch: &str) -> Result<Self> {
        let commits = comparison.own.iter().rev();
        let commits = commits.filter(|commit| commit.parents.len() < 2 && proposed.contains(&commit.id));
        let input: String = commits.map(|commit| format!("{}\n", commit.id)).collect();
        #[rustfmt::skip]
        let listing = comparison.git.with_input(&[
            "rev-list", "--no-walk=unsorted", "--no-commit-header", "--format=%s%x00%b%x00", "--stdin", "--",
        ], input.as_bytes())?;
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<_> = listing.split('\0').map(str::trim).collect();
        let messages: &[[&str; 2]] = fields.as_chunks().0;
        let title = messages
            .first()
            .map(|[subject, _]| *subject)
            .filter(|subject| !subject.is_empty());
        let item = |[subject, body]: &[&str; 2]| {
            let item = format!("- {subject}\n\n  {}", body.replace('\n', "\n  "));
            item.trim_end().to_owned()
        };
        Ok(Self {
            title: title.unwrap_or(branch).to_owned(),
            body: match messages {
                [[_, body]] => (*body).to_owned(),
                _ => messages.iter().map(item).collect::<Vec<_>>().join("\n"),
            },
        })
    }
}
