//! The context that a handler gets with its request, and helpers that several handlers share.

use anyhow::{Context, Result};
use tokio::time::Instant;

use crate::agent::Launch;
use crate::model::{AgentCommand, ConversationId, Extent, Project, ProjectId, PromptSource, StoredConversation};
use crate::project::Scope;
use crate::protocol::{Action, Event, Outcome, Reply, Request, Target, TurnRef};
use crate::server::effects::handle::Server;
use crate::server::effects::moves::Standing;
use crate::server::state::all::State;
use crate::server::state::clients::{Audience, Caller};
use crate::store::conversations;
use crate::util::text::excerpt;

const UNKNOWN: &str = "There is no such conversation. It may have been deleted.";

pub struct Call<'a> {
    pub server: &'a Server,
    pub caller: &'a Caller,
    pub project: Project,
    /// The conversation that the request is for, which may be closed. It is `None` if the request names a project that
    /// has no tab.
    pub conversation: Option<ConversationId>,
    /// The user's answer to the question whether to trust the folder, or `None` if the user has not been asked.
    pub trust: Option<Extent>,
    pub received: Instant,
    /// True if the request is a prompt whose text was the terminal's draft. Only the `drafts` module reads this field.
    pub takes_draft: bool,
}

impl Call<'_> {
    pub fn conversation(&self) -> Result<ConversationId> {
        self.conversation
            .with_context(|| format!("\"{}\" is not open. Open it with /project.", self.project))
    }

    /// Returns the conversation's agent, or the agent that it would start with.
    pub fn agent(&self) -> Result<AgentCommand> {
        let state = self.server.state();
        Ok(state.agent_for(state.tabs.get(self.conversation()?)?, &self.caller.info))
    }

    /// Returns the parameters for starting `agent` outside any project, in the caller's environment.
    pub fn launch_of(&self, agent: &AgentCommand) -> Result<Launch> {
        self.server.state().launch_of(agent, &self.caller.info)
    }

    /// Returns whether the reply may quote the conversations of this project.
    pub fn may_show_text(&self) -> bool {
        self.server
            .state()
            .may_show_text(&self.project.id, self.caller.audience())
    }

    /// Returns the places in which to look for projects.
    pub fn project_scope(&self) -> Scope {
        let state = self.server.state();
        Scope {
            base: self.caller.base(&self.project).to_owned(),
            home: state.paths.home.clone(),
            recent: state.projects.recent(),
            roots: state.config.roots(&state.paths.home),
            ..Scope::default()
        }
    }

    /// Builds a request for a menu choice. The new request has the same conversation or project as the current request.
    pub fn request(&self, action: impl Into<Action>) -> Request {
        Request::To(self.target(), action.into())
    }

    pub fn target(&self) -> Target {
        self.conversation
            .map_or_else(|| Target::Project(self.project.clone()), Target::Conversation)
    }
}

/// Sends the caller a follow-up question after the reply to its request. Scripts get no follow-up questions, because a
/// script exits after the reply.
pub fn offer(server: &Server, caller: &Caller, conversation: ConversationId, reply: Reply) {
    if caller.info.abilities.is_interactive {
        server.change(|state| state.clients.tell(caller.id, Event::Offer { conversation, reply }));
    }
}

/// Decides whether a conversation that the caller opens also changes the active project. A script changes the active
/// project only with an explicit switch.
pub fn standing_for(caller: &Caller) -> Standing {
    if caller.info.abilities.is_interactive {
        Standing::Chosen(caller.id)
    } else {
        Standing::Current
    }
}

pub async fn load_conversation(server: &Server, id: ConversationId) -> Result<StoredConversation> {
    server
        .store()
        .read(move |db| conversations::load(db, id))
        .await?
        .context(UNKNOWN)
}

/// Builds the reply that tells the caller that it has switched to `conversation`. If `rules` names an instructions
/// file, the reply says that the agent is reading that file.
pub fn moved(mut text: String, conversation: ConversationId, rules: Option<&str>, separator: char) -> Reply {
    let mut turn = None;
    if let Some(rules) = rules {
        text += &format!("{separator}Reading {rules}…");
        turn = Some(TurnRef {
            conversation,
            source: PromptSource::Priming,
            after: 0,
        });
    }
    Reply::new(
        text,
        Outcome::Moved {
            conversation,
            turn,
            at: None,
        },
    )
}

pub async fn project_of(server: &Server, id: ConversationId) -> Result<Project> {
    let open = server.state().tabs.find(id).map(|tab| tab.project().clone());
    let project = match open {
        Some(project) => project,
        None => load_conversation(server, id).await?.project,
    };
    Ok(server.state().projects.project(&project))
}

/// Returns a name for the conversation: its project, and also its title if the project has several tabs.
pub fn name_of(state: &State, id: ConversationId, audience: Audience) -> Result<String> {
    let tab = state.tabs.get(id)?;
    let summary = state.summary_for(tab, audience);
    Ok(match state.tabs.in_project(tab.project()).count() {
        1 => summary.project.to_string(),
        _ => format!("\"{}\" in {}", excerpt(summary.title(), 60), summary.project),
    })
}

/// Returns the title in quotes, or only "the conversation" if the caller may not see titles in this project.
pub fn quote_title(server: &Server, caller: &Caller, project: &ProjectId, title: &str) -> String {
    if server.state().may_show_text(project, caller.audience()) {
        format!("\"{title}\"")
    } else {
        "the conversation".to_owned()
    }
}
