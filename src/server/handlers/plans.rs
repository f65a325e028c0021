//! Passes the user's version of a plan to the agent, by writing it to the file in which the agent keeps the plan.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Error, Result, ensure};

use super::call::Call;
use crate::model::QuestionId;
use crate::protocol::{Reply, check_prompt_size};
use crate::util::files::cannot_write;
use crate::util::process::off_thread;
use crate::util::text::reveal_hidden;

const NO_FILE: &str =
    "The agent has no plan file to save your changes in. Send your version of the plan as part of your answer.";

/// A plan that waits for approval.
struct OpenPlan {
    file: PathBuf,
    /// The plan as the question shows it.
    shown: String,
}

pub async fn edit(call: &Call<'_>, question: QuestionId, plan: String) -> Result<Reply> {
    check_prompt_size(&plan)?;
    let id = call.conversation()?;
    let open = open_plan(call, question)?;
    let text = plan.clone();
    off_thread(move || replace(&open.file, &open.shown, &text)).await??;
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        conversation.replace_plan(question, &plan).map_err(Error::msg)
    })?;
    Ok(Reply::default())
}

fn open_plan(call: &Call<'_>, question: QuestionId) -> Result<OpenPlan> {
    let state = call.server.state();
    let conversation = state.tabs.get(call.conversation()?)?.conversation();
    let shown = conversation.open_question(question).map_err(Error::msg)?.plan();
    Ok(OpenPlan {
        file: conversation.plan_file(question).context(NO_FILE)?.to_owned(),
        shown: shown.context(NO_FILE)?.to_owned(),
    })
}

/// Writes `plan` to `file`. The path comes from the agent, so it is checked first. The path must name a Markdown file.
/// If that file exists, it must contain the plan that the user was shown.
fn replace(file: &Path, shown: &str, plan: &str) -> Result<()> {
    let is_markdown = file.is_absolute() && file.extension().is_some_and(|extension| extension == "md");
    let is_replaceable = is_markdown
        && match file.symlink_metadata() {
            Ok(metadata) => metadata.is_file() && holds(file, shown),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
    ensure!(
        is_replaceable,
        "The plan was not saved, because \"{}\" does not contain the plan that you were shown.",
        file.display()
    );
    fs::write(file, plan).with_context(|| cannot_write(file))
}

fn holds(file: &Path, shown: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|stored| reveal_hidden(&stored).trim() == shown.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_markdown_file_that_holds_the_shown_plan_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join(name);
        for (name, text) in [("plan.md", "old\n"), ("notes.md", "my notes"), ("plan.sh", "old")] {
            fs::write(path(name), text).unwrap();
        }
        std::os::unix::fs::symlink(path("plan.sh"), path("link.md")).unwrap();
        for name in ["notes.md", "plan.sh", "link.md"] {
            assert!(replace(&path(name), "old", "new").is_err(), "{name}");
            assert_ne!(fs::read_to_string(path(name)).unwrap(), "new");
        }
        replace(&path("plan.md"), "old", "new").unwrap();
        assert_eq!(fs::read_to_string(path("plan.md")).unwrap(), "new");
    }
}
