//! Keeps the text that a host has not stored yet in a file on this machine, so that the text survives the terminal.
//!
//! Each terminal has its own file, and holds a lock while it runs. The next terminal takes over every file whose lock
//! is free, and sends its text again. A prompt keeps its id, so it runs only once even if the host did receive it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{ConversationId, PromptId, unique_number};
use crate::protocol::{Action, Command, NewPrompt, PastedImage};
use crate::util::files::{Durability, children, write_private};
use crate::util::lock::try_lock_file;

/// The stored form of one text. Later releases must be able to read it, so only add to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsent {
    pub host: String,
    /// The host's own id of the conversation.
    pub conversation: ConversationId,
    pub kind: Kind,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Prompt(PromptId),
    AgentCommand(PromptId),
    Steer(PromptId),
    New(PromptId),
    Task(PromptId),
    /// The user has taken back this prompt, which the host may have received. Its text is empty.
    Cancel(PromptId),
    /// An image that a prompt or a draft mentions. Its text is empty.
    Image(PastedImage),
    Draft {
        is_shell: bool,
        /// False if the user typed the text before the host's copy of the draft had loaded. Both texts are kept then.
        replaces_copy: bool,
    },
    /// An answer, a shell command or a review comment that the host has not confirmed. The next terminal only shows the
    /// text. It must not put the text into the draft, where Enter would send it as a prompt.
    Unconfirmed,
}

#[derive(Default)]
pub struct Outbox {
    folder: PathBuf,
    /// This terminal's file, and its lock. The file exists only while it has any text.
    own: Option<(PathBuf, File)>,
    saved: Vec<Unsent>,
}

impl Kind {
    /// Returns the kind and the text of an action that sends a prompt or an image, or that cancels a prompt.
    pub fn of(action: &Action) -> Option<(Self, &str)> {
        let (kind, prompt): (fn(PromptId) -> Self, _) = match action {
            Action::Prompt(prompt) => (Self::Prompt, prompt),
            Action::AgentCommand(prompt) => (Self::AgentCommand, prompt),
            Action::Command(Command::Steer(Some(prompt))) => (Self::Steer, prompt),
            Action::Command(Command::New(Some(prompt))) => (Self::New, prompt),
            Action::Command(Command::Task(Some(prompt))) => (Self::Task, prompt),
            Action::SaveImage(image) => return Some((Self::Image(image.clone()), "")),
            Action::CancelPrompt(id) => return Some((Self::Cancel(*id), "")),
            _ => return None,
        };
        Some((kind(prompt.id), &prompt.text))
    }
}

impl Unsent {
    /// Returns the action that sends the text to the host, or `None` if the next terminal must not send the text.
    pub fn action(&self) -> Option<Action> {
        let text = self.text.clone();
        Some(match self.kind {
            Kind::Prompt(id) => Action::Prompt(NewPrompt { id, text }),
            Kind::AgentCommand(id) => Action::AgentCommand(NewPrompt { id, text }),
            Kind::Steer(id) => Command::Steer(Some(NewPrompt { id, text })).into(),
            Kind::New(id) => Command::New(Some(NewPrompt { id, text })).into(),
            Kind::Task(id) => Command::Task(Some(NewPrompt { id, text })).into(),
            Kind::Cancel(id) => Action::CancelPrompt(id),
            Kind::Image(ref image) => Action::SaveImage(image.clone()),
            Kind::Draft { .. } | Kind::Unconfirmed => return None,
        })
    }
}

impl Outbox {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            ..Self::default()
        }
    }

    /// Returns the texts that are in this terminal's file.
    pub fn saved(&self) -> &[Unsent] {
        &self.saved
    }

    /// Moves the texts of all terminals that have ended into this terminal's file, and returns them, oldest first.
    pub fn take_over(&mut self) -> Vec<Unsent> {
        let mut files: Vec<_> = children(&self.folder).map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        for file in files {
            if let Err(error) = self.take_over_file(&file) {
                tracing::warn!("Cannot take over the unsent text in {file:?}: {error:#}");
            }
        }
        self.saved.clone()
    }

    fn take_over_file(&mut self, file: &Path) -> Result<()> {
        let Some(_lock) = try_lock_file(&lock_of(file))? else {
            return Ok(());
        };
        let texts: Vec<Unsent> = serde_json::from_slice(&fs::read(file)?)?;
        self.save([self.saved.clone(), texts].concat())?;
        remove(file)
    }

    pub fn save(&mut self, texts: Vec<Unsent>) -> Result<()> {
        if texts == self.saved {
            return Ok(());
        }
        if texts.is_empty() {
            if let Some((file, _lock)) = self.own.take() {
                remove(&file)?;
            }
        } else {
            let file = self.own_file()?;
            write_private(&file, &serde_json::to_vec(&texts)?, Durability::Cached)?;
        }
        self.saved = texts;
        Ok(())
    }

    fn own_file(&mut self) -> Result<PathBuf> {
        loop {
            if let Some((file, _lock)) = &self.own {
                return Ok(file.clone());
            }
            let file = self.folder.join(format!("{}.json", unique_number()));
            self.own = try_lock_file(&lock_of(&file))?.map(|lock| (file, lock));
        }
    }
}

fn lock_of(file: &Path) -> PathBuf {
    file.with_extension("lock")
}

fn remove(file: &Path) -> Result<()> {
    fs::remove_file(file)?;
    Ok(fs::remove_file(lock_of(file))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_stored_form_still_opens() {
        let folder = tempfile::tempdir().unwrap();
        let stored = r#"[
            {"host": "devbox", "conversation": 7, "kind": {"Task": 9}, "text": "fix it"},
            {"host": "devbox", "conversation": 7, "kind": {"Image": {"name": "1.png", "base64": "AA=="}}, "text": ""},
            {"host": "devbox", "conversation": 7, "kind": {"Draft": {"is_shell": true, "replaces_copy": true}}, "text": "ls"}
        ]"#;
        fs::write(folder.path().join("1.json"), stored).unwrap();
        let texts = Outbox::new(folder.path().to_owned()).take_over();
        assert_eq!(
            Kind::of(&texts[0].action().unwrap()),
            Some((Kind::Task(PromptId(9)), "fix it"))
        );
        assert!(matches!(texts[1].action(), Some(Action::SaveImage(_))));
        assert!(matches!(texts[2].kind, Kind::Draft { is_shell: true, .. }) && texts[2].text == "ls");
    }

    #[test]
    fn a_terminal_does_not_take_the_text_of_one_that_still_runs() {
        let folder = tempfile::tempdir().unwrap();
        let mut running = Outbox::new(folder.path().to_owned());
        let text = Unsent {
            host: "devbox".to_owned(),
            conversation: ConversationId(1),
            kind: Kind::Prompt(PromptId(2)),
            text: "hello".to_owned(),
        };
        running.save(vec![text]).unwrap();
        assert_eq!(Outbox::new(folder.path().to_owned()).take_over(), []);
        running.save(Vec::new()).unwrap();
        assert_eq!(children(folder.path()).count(), 0);
    }
}
