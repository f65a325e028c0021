//! `/export`.

use crate::model::ConversationId;
use crate::model::PageRange;
use crate::model::Paths;
use crate::model::ProjectId;
use crate::model::entry_as_markdown;
use crate::util::files::create_private_dir;
use crate::util::files::resolve;
use crate::util::text::one_line;
use crate::util::text::unquote;
use std::io;
use std::io::BufWriter;
use std::io::Write;
use std::path::Path;
use std::path::PathBuf;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;

use super::Hub;
use super::clients::Asker;
use super::off_thread;
use crate::protocol::ConfirmedAction;
use crate::protocol::Outcome;
use crate::protocol::Reply;
use crate::store;

impl Hub {
    /// Without a name the file goes among Friday's own, since it writes nothing into a project unasked.
    pub(super) async fn export(&self, asker: &Asker, project: &ProjectId, name: &str) -> Result<Reply> {
        let is_bare = unquote(name) == name;
        let escaped = shell_words::split(name).ok().filter(|words| is_bare && words.len() == 1 && name.contains("\\ "));
        let may_be_prose = is_bare && escaped.is_none() && name.contains(char::is_whitespace);
        let name = escaped.as_ref().map_or(name, |words| &words[0]);
        let (conversation, file) = {
            let core = self.core();
            let open = core.tab(project)?;
            let name = match unquote(name) {
                "" => {
                    create_private_dir(&core.paths.exports())?;
                    core.paths.exports().join(format!(
                        "{}-{}.md",
                        open.project.name(),
                        core.store.read(|db| db.timestamp())?
                    ))
                }
                name => name.into(),
            };
            (open.conversation.id, resolve(&name, asker.base(&open.project).path(), &core.paths.home))
        };
        ensure!(!file.is_dir(), "\"{}\" is a folder. Name a file in it.", file.display());
        if file.symlink_metadata().is_ok() {
            let deed = ConfirmedAction::Overwrite { conversation, file: file.to_string_lossy().into_owned() };
            return Ok(Reply::confirm(format!("\"{}\" exists already.", file.display()), "Overwrite it", deed));
        }
        if may_be_prose {
            let warning = format!("This writes the conversation to a file named \"{}\".", file.display());
            let deed = ConfirmedAction::Export { conversation, file: file.to_string_lossy().into_owned() };
            return Ok(Reply::confirm(warning, "Write it", deed));
        }
        self.write_export(conversation, file, false).await
    }

    pub(super) async fn write_export(
        &self,
        conversation: ConversationId,
        file: PathBuf,
        may_overwrite: bool,
    ) -> Result<Reply> {
        let (store, paths, target) = (self.core().store.clone(), self.core().paths.clone(), file.clone());
        off_thread(move || store.commit([]).and_then(|()| write(&paths, conversation, &target, may_overwrite)))
            .await??;
        let file = file.to_string_lossy().into_owned();
        Ok(Reply::new(format!("Wrote \"{file}\""), Outcome::Exported { conversation, file }))
    }
}

/// The file appears whole or not at all.
fn write(paths: &Paths, conversation: ConversationId, file: &Path, may_overwrite: bool) -> Result<()> {
    let cannot = || format!("Cannot write \"{}\" (check that its folder exists, and the free space)", file.display());
    let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).with_context(cannot)?;
    let mut out = BufWriter::new(draft.as_file());
    let mut outcome: io::Result<()> = Ok(());
    store::peek(&paths.database(), |db| {
        let title = db.conversation(conversation)?.record.title.unwrap_or_else(|| "Conversation".to_owned());
        outcome = writeln!(out, "# {}\n", one_line(&title));
        let mut next = Some(1);
        while let Some(from) = next.filter(|_| outcome.is_ok()) {
            let entries = db.page(conversation, PageRange::From(from))?.entries;
            outcome = entries.iter().try_for_each(|entry| out.write_all(entry_as_markdown(entry).as_bytes()));
            next = entries.last().map(|last| last.seq + 1);
        }
        Ok(())
    })?;
    outcome.and_then(|()| out.flush()).with_context(cannot)?;
    drop(out);
    if may_overwrite { draft.persist(file) } else { draft.persist_noclobber(file) }.map(drop).with_context(cannot)
}
