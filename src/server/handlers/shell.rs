//! Runs the shell commands that the user types in a conversation.

use anyhow::{Result, ensure};
use tokio::task::{JoinHandle, spawn_local};

use super::call::Call;
use crate::conversation::Conversation;
use crate::model::{ConversationId, Level};
use crate::protocol::Reply;
use crate::server::effects::folders::check_folder;
use crate::server::effects::shell::ShellEntry;
use crate::store::Write;
use crate::util::shell::Invocation;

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
    let entry = ShellEntry::begin(server, id, &command)?;
    if server.state().tabs.get(id)?.was_cancelled_since(call.received) {
        entry.stop();
    }
    let invocation = prepare(call, id, command);
    let dir = project.id.path().to_owned();
    let client = caller.info.clone();
    spawn_local(async move {
        let then = |conversation: &mut Conversation, _, session| conversation.keep_shell_output(session);
        entry.run_when_ready(invocation, &dir, &client, then).await;
    });
    Ok(Reply::default())
}

/// Finds out how to run `command` in the user's shell. If the user's aliases cannot be loaded, the transcript says so.
///
/// This is a separate task, so that the next command can use the aliases even if the user stops this one.
fn prepare(call: &Call<'_>, id: ConversationId, command: String) -> JoinHandle<Invocation> {
    let server = call.server.clone();
    let caller = call.caller.clone();
    spawn_local(async move {
        let warn = |text: &str| {
            server.change(|state| state.tabs.change(id, |it| it.notice(Level::Warning, text)));
        };
        let home = &server.paths().home;
        caller.aliases.invocation(&command, &caller.info.env, home, warn).await
    })
}

pub fn drop_outputs(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    call.server
        .change(|state| state.tabs.change(id, Conversation::drop_shell_outputs));
    Ok(Reply::default())
}
