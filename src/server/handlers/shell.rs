//! Runs the shell commands that the user types in a conversation.

use anyhow::{Result, ensure};
use tokio::task::spawn_local;

use super::call::Call;
use crate::conversation::Conversation;
use crate::protocol::Reply;
use crate::server::effects::folders::check_folder;
use crate::server::effects::shell::ShellRun;
use crate::store::Write;
use crate::util::shell::variable;

/// The longest command line. Linux limits one argument of a program to 128 KiB.
const COMMAND_LIMIT: usize = 127 << 10;

pub async fn run(call: &Call<'_>, command: String) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let id = call.conversation()?;
    ensure!(
        caller.info.abilities.has_terminal,
        "Only a terminal can run a shell command."
    );
    ensure!(
        command.len() <= COMMAND_LIMIT,
        "The command is over the limit of 127 KiB. Put it in a script."
    );
    check_folder(server, &project.id).await?;
    let writes = vec![Write::ShellCommand(project.id.clone(), id, command.clone())];
    server.store().commit(writes).await?;
    server.change(|state| state.projects.mark_used(&project.id));
    let shell = variable(&caller.info.env, "SHELL").unwrap_or("sh".as_ref());
    let run = ShellRun::start(server, id, shell, &command, project.id.path(), &caller.info)?;
    spawn_local(run.follow(|conversation, _, session| conversation.keep_shell_output(session)));
    Ok(Reply::default())
}

pub fn drop_outputs(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    call.server
        .change(|state| state.tabs.change(id, Conversation::drop_shell_outputs));
    Ok(Reply::default())
}
