//! Runs the shell commands that the user types in a conversation.

use anyhow::{Result, ensure};
use tokio::task::spawn_local;

use super::call::Call;
use crate::conversation::Conversation;
use crate::model::{ConversationId, Level};
use crate::protocol::Reply;
use crate::server::effects::folders::check_folder;
use crate::server::effects::shell::ShellRun;
use crate::store::Write;
use crate::util::aliases;
use crate::util::shell::{Invocation, variable};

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
    let invocation = invocation_for(call, id, &command).await;
    let run = ShellRun::start(server, id, &invocation, &command, project.id.path(), &caller.info)?;
    spawn_local(run.follow(|conversation, _, session| conversation.keep_shell_output(session)));
    Ok(Reply::default())
}

/// Returns how to run `command` in the user's shell. If the user's aliases cannot be loaded, the transcript says so.
async fn invocation_for(call: &Call<'_>, id: ConversationId, command: &str) -> Invocation {
    let env = &call.caller.info.env;
    let paths = call.server.paths();
    let shell = variable(env, "SHELL").unwrap_or("sh".as_ref());
    match aliases::invocation(shell, command, env, &paths.home, &paths.state).await {
        Ok(invocation) => invocation,
        Err(error) => {
            let text = format!(
                "This command runs without your aliases, because Friday cannot get them from {}: {error:#}.",
                shell.display()
            );
            call.server
                .change(|state| state.tabs.change(id, |it| it.notice(Level::Warning, &text)));
            Invocation::of_line(shell, command)
        }
    }
}

pub fn drop_outputs(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    call.server
        .change(|state| state.tabs.change(id, Conversation::drop_shell_outputs));
    Ok(Reply::default())
}
