//! Handles `/fork`, and copies a conversation for both `/fork` and `/rewind`.

use anyhow::{Context, Result};

use super::agents;
use super::call::{Call, load_conversation, moved, quote_title, standing_for};
use super::trust::{ask_for_trust, runner_for};
use super::undo_text::note_for_agent;
use crate::conversation::Conversation;
use crate::conversation::RECAP_NOTICE;
use crate::git::checkpoints::{ChangeHistory, OpenTurn};
use crate::model::{
    AgentCommand, AgentNote, ConversationId, CopiedFrom, Entry, EntryKind, ForkPoint, PageRange, PromptId,
    PromptSource, Recap, Record, Seq, TimerState,
};
use crate::protocol::{Command, Reply};
use crate::server::effects::agents::{ready_agent, start_agent};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::server::effects::moves::{Destination, Move, go};
use crate::store::{ReadView, Write, user_prompts};

/// Copies the conversation into a new tab. A running turn is not copied, and the queue stays with the original.
pub async fn fork(call: &Call<'_>, wanted: Option<AgentCommand>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let id = call.conversation()?;
    check_folder(server, &project.id).await?;
    let agent = agents::given_or_own(call, "/fork", wanted.clone()).await?;
    let again = call.request(Command::Fork(wanted));
    if let Some(question) = ask_for_trust(server, project, runner_for(server, &agent), call.trust, again).await? {
        return Ok(question);
    }
    let record = server.state().tabs.get(id)?.conversation().record().clone();
    let end = record.turn_start.or(record.shell_start);
    let mut copy = copy(call, id, end, agent).await?;
    let title = record.short_title();
    copy.change_record(|record| {
        record.chosen_title = record.shown_title().map(|_| format!("fork of {title}"));
    });
    let wanted = Move {
        project: project.clone(),
        destination: Destination::Beside(copy),
        standing: standing_for(caller),
    };
    let copy = go(server, wanted).await?;
    let name = quote_title(server, caller, &project.id, &title);
    arrive(
        call,
        copy,
        format!("Forked {name} into a new tab. Both conversations work on the same files."),
    )
    .await
}

pub async fn entry_at(call: &Call<'_>, id: ConversationId, seq: Seq) -> Result<Entry> {
    let page = call
        .server
        .store()
        .view(move |view| view.page(id, PageRange::From(seq)))
        .await?;
    page.entries
        .into_iter()
        .next()
        .context("That prompt is no longer there. Run /rewind to list the prompts.")
}

/// Stores a copy of the entries before `end`, or of all entries if `end` is `None`. The copy has no tab yet.
pub async fn copy(call: &Call<'_>, id: ConversationId, end: Option<Seq>, agent: AgentCommand) -> Result<Conversation> {
    let Call { server, project, .. } = call;
    let original = server.state().tabs.get(id)?.conversation().record().clone();
    let last = server.state().tabs.get(id)?.conversation().last();
    let is_same_agent = agent == call.agent()?;
    let fork = match end {
        _ if !is_same_agent => None,
        Some(end) if let EntryKind::Prompt { fork, .. } = entry_at(call, id, end).await?.kind => fork,
        _ => original.session.map(|session| ForkPoint {
            session: session.id,
            cursor: original.cursor,
        }),
    };
    let keeps_notes = end.is_none() && fork.is_some();
    let end = end.unwrap_or(last + 1);
    let recap = server.store().view(move |view| Ok(recap(view, id, end))).await??;
    let mut chosen_title = original.chosen_title;
    // Mark the original title as chosen by the user, so that the agent cannot replace it. Otherwise, the agent would
    // give the copy a title that calls it a fork, even after `/rewind`.
    if chosen_title.is_none() && fork.is_some() {
        chosen_title.clone_from(&original.title);
    }
    // End the copy's timers. A forked session inherits the timers, but only the original conversation may run them.
    let mut timers = original.timers;
    for timer in &mut timers {
        timer.state = TimerState::Ended;
    }
    let mut record = Record {
        timers,
        chosen_title,
        title: original.title,
        task: original.task,
        choices: if is_same_agent {
            original.choices
        } else {
            Default::default()
        },
        notes: if keeps_notes { original.notes } else { Vec::new() },
        copied_from: Some(CopiedFrom { agent, fork, recap }),
        ..Record::default()
    };
    let copy = ConversationId::fresh();
    if let Ok(lock) = CheckoutLock::take(server, &project.id).await {
        let running = server.state().tabs.get(id)?.checkpoint().map(OpenTurn::prompt);
        let prompts = server.store().read(move |db| user_prompts(db, id)).await?;
        let known = prompts
            .iter()
            .filter(|entry| entry.seq < end)
            .filter_map(prompt_id)
            .collect();
        let untold = lock.run(move |storage| {
            let history = ChangeHistory::load(&storage, id);
            history.share(&storage, copy, running)?;
            Ok(Vec::from_iter(
                history.unknown_to(&known).into_iter().map(note_for_agent),
            ))
        });
        let untold = untold.await?;
        if !keeps_notes {
            let notes = untold.into_iter().map(|text| AgentNote { text, is_output: false });
            record.notes.extend(notes);
        }
    }
    let writes = vec![
        Write::Conversation(project.id.clone(), copy, record.into()),
        Write::CopyEntries {
            from: id,
            to: copy,
            end,
        },
    ];
    server.store().commit(writes).await?;
    Ok(Conversation::restore(load_conversation(server, copy).await?))
}

pub fn prompt_id(entry: &Entry) -> Option<PromptId> {
    match entry.kind {
        EntryKind::Prompt {
            cause: PromptSource::User(prompt),
            ..
        } => Some(prompt),
        _ => None,
    }
}

/// Builds a recap of the entries before `end`.
pub fn recap(view: &ReadView, id: ConversationId, mut end: Seq) -> Result<Option<String>> {
    let mut recap = Recap::default();
    while !recap.is_full() {
        let entries = view.page(id, PageRange::Before(end))?.entries;
        let Some(oldest) = entries.first() else { break };
        end = oldest.seq;
        for entry in entries.iter().rev() {
            recap.add_earlier(entry);
        }
    }
    Ok(recap.finish())
}

/// Starts the agent of a copied conversation. If the caller is a script, also waits for the agent. A script sees no
/// transcript, so the reply must say whether the agent gets only a recap of the conversation.
pub async fn arrive(call: &Call<'_>, id: ConversationId, mut text: String) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let recap_is_due = || {
        let state = server.state();
        let copied_from = state
            .tabs
            .find(id)
            .and_then(|tab| tab.conversation().record().copied_from.as_ref());
        copied_from.is_some_and(|copied_from| copied_from.recap.is_some())
    };
    let had_recap = recap_is_due();
    server.change(|state| {
        state.projects.mark_used(&project.id);
        start_agent(state, id, &caller.info)
    })?;
    if !caller.info.abilities.is_interactive {
        ready_agent(server, id, &caller.info)
            .await
            .with_context(|| format!("{text}\nThe new conversation's agent did not start"))?;
        if had_recap && !recap_is_due() {
            text = format!("{text}\n{RECAP_NOTICE}");
        }
    }
    Ok(moved(text, id, None, ' '))
}
