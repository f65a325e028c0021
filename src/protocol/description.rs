//! The one table that classifies every request, for the server and for all front ends.
//!
//! The table has no wildcard arms and no defaults. A new request, action, command or worktree step therefore does not
//! compile until it has a row here. If other code has to treat a whole class of requests differently, add a column to
//! this table instead of matching on the requests there.

#![deny(clippy::wildcard_enum_match_arm)]

use super::command::{Command, JobsCommand, LandingKind, NewPrompt, QueueCommand, WorktreeCommand};
use super::request::{Action, ConfirmedAction, Request, Target, WorktreeStep};
use crate::model::{DiffScope, PromptId, Response};

/// The properties of a request that tell the server and the front ends how to handle the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description<'a> {
    pub needs: Needs,
    pub order: Order,
    pub flow: Flow,
    pub resend: Resend,
    pub text: Text<'a>,
}

/// The thing that a request acts on. Front ends use it to decide what they must open before they send the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// The request does not act on the conversation that it was typed in. `/project` is an example.
    Nothing,
    /// The request needs only the project's folder, so nothing is opened for it.
    Folder,
    /// The request acts on a conversation, but a script does not reopen a closed conversation for it. The Telegram bot
    /// does reopen the conversation if the user's message names that conversation.
    Conversation,
    /// The request needs a tab. If the request names a closed conversation, that conversation is reopened. A closed
    /// project is not opened.
    Tab,
    /// The same as `Tab`, for a request that only shows information. If several conversations could be meant, a front
    /// end may pick the most likely conversation without asking.
    AnyTab,
    /// The request works with the agent, so its project or conversation is always opened first.
    Agent,
    /// The same as `Agent`, for a prompt. The project is opened with `Purpose::Prompt`.
    AgentForPrompt,
}

/// The way that the server orders a request among the other requests for the same conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The request runs immediately, before any requests that are waiting.
    Immediate,
    /// The request waits for earlier requests. It can take a long time, so later requests do not wait for it.
    Shared,
    /// The request waits for earlier requests, and later requests wait until it has ended.
    Exclusive,
}

/// The effect of a request on the input that the user gives after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The user stays in the same conversation, and the reply comes soon. The terminal handles later keys without
    /// waiting. The Telegram bot waits for the reply.
    Quick,
    /// The user stays in the same conversation, and the reply may take a long time. Later input does not wait for the
    /// reply in any front end.
    Slow,
    /// Later input waits for the reply, because the reply can change which conversation gets that input, or what the
    /// input means.
    Blocks,
    /// The same as `Blocks`, for a request that removes its conversation's tab.
    Closes,
    /// The same as `Blocks`, for a request after which the user expects to be in another conversation.
    Switches,
}

/// The rule for a request that has no reply yet when the connection is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resend {
    /// Running the request twice does no harm, so the client sends it again after it has reconnected.
    Safe,
    /// The client reports the request as unanswered.
    Never,
}

/// The text that a request carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Text<'a> {
    None,
    /// A prompt that the user typed for the conversation that the request is sent to.
    Prompt(&'a NewPrompt),
    /// A prompt that the user typed for a conversation that the request opens, as in `/new PROMPT`.
    FirstPrompt(&'a NewPrompt),
    /// A prompt that Friday writes for the user, such as the one that lists review comments, or the rounds of `/until`.
    GeneratedPrompt(PromptId),
    ShellCommand(&'a str),
    /// A typed answer to a question from the agent.
    Answer(&'a str),
    /// Unsent text, which is still in the user's editor.
    Draft(&'a str),
}

impl Description<'_> {
    /// Returns true if a terminal builds this request from its draft. The server then deletes the stored draft in the
    /// same transaction that stores the prompt. Accepting any other request leaves the stored draft unchanged.
    pub fn takes_draft(self) -> bool {
        matches!(self.text, Text::Prompt(_))
    }
}

impl Flow {
    /// Returns whether later input has to wait for the reply.
    pub fn blocks_input(self) -> bool {
        match self {
            Self::Quick | Self::Slow => false,
            Self::Blocks | Self::Closes | Self::Switches => true,
        }
    }
}

impl<'a> Text<'a> {
    /// Returns the text that the user typed, which would be lost if the request were lost.
    pub fn typed(self) -> Option<&'a str> {
        match self {
            Self::Prompt(prompt) | Self::FirstPrompt(prompt) => Some(&prompt.text),
            Self::ShellCommand(text) | Self::Answer(text) | Self::Draft(text) => Some(text),
            Self::None | Self::GeneratedPrompt(_) => None,
        }
    }

    /// Returns the id of the prompt that the request stores, if it stores one.
    pub fn prompt_id(self) -> Option<PromptId> {
        match self {
            Self::Prompt(prompt) | Self::FirstPrompt(prompt) => Some(prompt.id),
            Self::GeneratedPrompt(id) => Some(id),
            Self::None | Self::ShellCommand(_) | Self::Answer(_) | Self::Draft(_) => None,
        }
    }
}

fn row(needs: Needs, order: Order, flow: Flow, resend: Resend, text: Text<'_>) -> Description<'_> {
    Description {
        needs,
        order,
        flow,
        resend,
        text,
    }
}

impl Request {
    #[rustfmt::skip]
    pub fn description(&self) -> Description<'_> {
        match self {
            Self::To(_, action) => action.description(),
            Self::Trusting { request, .. } => request.description(),
            Self::Open { .. } =>
                row(Needs::Nothing, Order::Immediate, Flow::Switches, Resend::Safe, Text::None),
            Self::Reopen { .. } =>
                row(Needs::Nothing, Order::Immediate, Flow::Switches, Resend::Never, Text::None),
            Self::Forget(_) =>
                row(Needs::Nothing, Order::Immediate, Flow::Blocks, Resend::Never, Text::None),
            Self::Inspect(_) | Self::ListImages { .. } =>
                row(Needs::Nothing, Order::Immediate, Flow::Slow, Resend::Safe, Text::None),
            Self::FindPrompt(_) | Self::Subscribe(_) | Self::Unsubscribe(_) | Self::Read { .. } | Self::View(_)
            | Self::SetCanAnswer(_) | Self::AwaitStorage | Self::StopSearch | Self::Prepare(_) | Self::Phone(_) =>
                row(Needs::Nothing, Order::Immediate, Flow::Quick, Resend::Never, Text::None),
        }
    }

    /// Returns the conversation or project that the reply is about.
    pub fn subject(&self) -> Option<&Target> {
        self.target().filter(|_| self.description().needs != Needs::Nothing)
    }

    /// Returns whether the user expects to be in another conversation after this request.
    pub fn is_switch(&self) -> bool {
        self.description().flow == Flow::Switches
    }

    /// Returns the text that the user typed, which would be lost if this request were lost.
    pub fn typed_text(&self) -> Option<&str> {
        self.description().text.typed()
    }

    /// Returns the request that cancels this request's prompt or critique, if it has one.
    pub fn cancellation(&self) -> Option<Self> {
        let prompt = if let Some(Command::Critique { id, .. }) = self.command() {
            *id
        } else {
            self.description().text.prompt_id()?
        };
        Some(Self::To(self.subject()?.clone(), Action::CancelPrompt(prompt)))
    }
}

impl Action {
    #[rustfmt::skip]
    pub fn description(&self) -> Description<'_> {
        match self {
            Self::Command(command) => command.description(),
            Self::Confirmed(action) => describe_confirmed(action),
            // Sending a prompt again is safe, because the server stores only one prompt for each id.
            Self::Prompt(prompt) =>
                row(Needs::AgentForPrompt, Order::Exclusive, Flow::Quick, Resend::Safe, Text::Prompt(prompt)),
            // The server may have to start the agent to learn which commands it offers.
            Self::AgentCommand(prompt) =>
                row(Needs::AgentForPrompt, Order::Exclusive, Flow::Slow, Resend::Safe, Text::Prompt(prompt)),
            Self::PromptAside { prompt, .. } =>
                row(Needs::Folder, Order::Shared, Flow::Quick, Resend::Safe, Text::FirstPrompt(prompt)),
            // Sending the answer again is safe. After a restart, the server has either stored the text already, or it
            // refuses the answer and the user gets the text back.
            Self::Answer { response: Response::Text { text, .. } | Response::WithWords { text, .. }, .. }
            | Self::EditPlan { plan: text, .. } =>
                row(Needs::Tab, Order::Immediate, Flow::Quick, Resend::Safe, Text::Answer(text)),
            Self::CancelPrompt(_) =>
                row(Needs::Tab, Order::Immediate, Flow::Quick, Resend::Safe, Text::None),
            Self::Answer { response: Response::Option(_), .. } | Self::Wake | Self::LastAnswer =>
                row(Needs::Tab, Order::Immediate, Flow::Quick, Resend::Never, Text::None),
            Self::SteerWith { .. } =>
                row(Needs::Conversation, Order::Exclusive, Flow::Slow, Resend::Never, Text::None),
            Self::BrowseProjects(_) =>
                row(Needs::Nothing, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::Focus =>
                row(Needs::Tab, Order::Immediate, Flow::Blocks, Resend::Never, Text::None),
            Self::NextMode =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::Unqueue =>
                row(Needs::Tab, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
            Self::Adopt { .. } =>
                row(Needs::Folder, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
            Self::Visit =>
                row(Needs::Conversation, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
            Self::Shell(command) =>
                row(Needs::Tab, Order::Exclusive, Flow::Quick, Resend::Never, Text::ShellCommand(command)),
            Self::DropOutputs =>
                row(Needs::Tab, Order::Exclusive, Flow::Quick, Resend::Never, Text::None),
            Self::Rewind(_) =>
                row(Needs::Tab, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
            Self::SaveComments { .. } | Self::DiscardFindings(_) =>
                row(Needs::Tab, Order::Exclusive, Flow::Quick, Resend::Safe, Text::None),
            Self::SendComments { prompt: id, .. } =>
                row(Needs::Tab, Order::Exclusive, Flow::Quick, Resend::Safe, Text::GeneratedPrompt(*id)),
            // An answer can mention the image too, and answers are immediate. So the image must not wait either.
            Self::SaveImage(_) =>
                row(Needs::Conversation, Order::Immediate, Flow::Quick, Resend::Safe, Text::None),
            Self::SaveDraft(draft) =>
                row(Needs::Conversation, Order::Shared, Flow::Quick, Resend::Safe, Text::Draft(&draft.text)),
            Self::LoadDraft =>
                row(Needs::Conversation, Order::Shared, Flow::Quick, Resend::Safe, Text::None),
            Self::TakeOffer(..) =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::RepeatLoop(_) =>
                row(Needs::Agent, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
            Self::ListReadyActions =>
                row(Needs::Tab, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::SendImage(_) | Self::ShowPatch { scope: DiffScope::Uncommitted | DiffScope::Branch, .. } =>
                row(Needs::Folder, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::ShowPatch { scope: DiffScope::Turn(_), .. } =>
                row(Needs::Conversation, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::LoggedIn =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
        }
    }
}

impl Command {
    #[rustfmt::skip]
    pub fn description(&self) -> Description<'_> {
        match self {
            Self::Project(_) =>
                row(Needs::Nothing, Order::Immediate, Flow::Switches, Resend::Safe, Text::None),
            Self::PreviousProject =>
                row(Needs::Nothing, Order::Immediate, Flow::Switches, Resend::Never, Text::None),
            Self::Projects | Self::Overview | Self::Search(_) | Self::Kill | Self::Help | Self::Quit =>
                row(Needs::Nothing, Order::Immediate, Flow::Slow, Resend::Never, Text::None),

            Self::New(Some(prompt)) =>
                row(Needs::Folder, Order::Exclusive, Flow::Switches, Resend::Safe, Text::FirstPrompt(prompt)),
            Self::New(None) =>
                row(Needs::Folder, Order::Exclusive, Flow::Switches, Resend::Never, Text::None),
            Self::Diff(DiffScope::Uncommitted | DiffScope::Branch) | Self::File(_) =>
                row(Needs::Folder, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::Mirror(_) | Self::Limit(_) | Self::Task(None) | Self::Worktree(WorktreeCommand::List) =>
                row(Needs::Folder, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::Task(Some(prompt)) =>
                row(Needs::Folder, Order::Shared, Flow::Slow, Resend::Safe, Text::FirstPrompt(prompt)),
            Self::Worktree(WorktreeCommand::Open(_, Some(prompt))) =>
                row(Needs::Folder, Order::Shared, Flow::Switches, Resend::Never, Text::FirstPrompt(prompt)),
            Self::Worktree(WorktreeCommand::Open(_, None) | WorktreeCommand::Remove) =>
                row(Needs::Folder, Order::Shared, Flow::Switches, Resend::Never, Text::None),

            Self::Cancel | Self::Diff(DiffScope::Turn(_)) =>
                row(Needs::Conversation, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            Self::Steer(None) =>
                row(Needs::Conversation, Order::Exclusive, Flow::Slow, Resend::Never, Text::None),
            Self::Close =>
                row(Needs::Conversation, Order::Exclusive, Flow::Closes, Resend::Never, Text::None),
            Self::Export(_) | Self::Delete(_) =>
                row(Needs::Conversation, Order::Shared, Flow::Slow, Resend::Never, Text::None),

            Self::Status =>
                row(Needs::AnyTab, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
            // `/undo` and `/rewind` only ask for confirmation. A later `ConfirmedAction` does the work.
            Self::Title(_) | Self::Undo(_) | Self::UndoPart(_) | Self::Rewind(_)
            | Self::Jobs(JobsCommand::Resume | JobsCommand::StopTimers) =>
                row(Needs::Tab, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::Jobs(JobsCommand::List | JobsCommand::Output(_))
            | Self::Jobs(JobsCommand::Stop(_) | JobsCommand::AskToStopTimer(_)) =>
                row(Needs::Tab, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
            Self::Redo | Self::Retry(_)
            | Self::Queue(QueueCommand::Show | QueueCommand::Run | QueueCommand::DropAll | QueueCommand::Drop(_)) =>
                row(Needs::Tab, Order::Exclusive, Flow::Slow, Resend::Never, Text::None),

            Self::Mode(_) | Self::Model(_) | Self::Login(_) | Self::Resume(None) | Self::Land =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::LandPullRequest | Self::LandWithMessage(..) =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::Critique { .. } =>
                row(Needs::Agent, Order::Shared, Flow::Slow, Resend::Never, Text::None),
            Self::Resume(Some(_)) =>
                row(Needs::Agent, Order::Shared, Flow::Switches, Resend::Never, Text::None),
            Self::Clear | Self::Agent(_) =>
                row(Needs::Agent, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
            Self::Until { id, .. } =>
                row(Needs::Agent, Order::Exclusive, Flow::Blocks, Resend::Never, Text::GeneratedPrompt(*id)),
            Self::SendComments(id) =>
                row(Needs::Agent, Order::Exclusive, Flow::Slow, Resend::Never, Text::GeneratedPrompt(*id)),
            Self::Fork(_) =>
                row(Needs::Agent, Order::Exclusive, Flow::Switches, Resend::Never, Text::None),
            Self::Steer(Some(prompt)) =>
                row(Needs::AgentForPrompt, Order::Exclusive, Flow::Slow, Resend::Safe, Text::Prompt(prompt)),
        }
    }
}

#[rustfmt::skip]
fn describe_confirmed(action: &ConfirmedAction) -> Description<'_> {
    match action {
        ConfirmedAction::Worktree(step) => describe_worktree_step(step),
        ConfirmedAction::Delete =>
            row(Needs::Conversation, Order::Shared, Flow::Closes, Resend::Never, Text::None),
        ConfirmedAction::Export { .. } =>
            row(Needs::Conversation, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
        ConfirmedAction::RemoveWorktree(_) | ConfirmedAction::AtLimit(_) =>
            row(Needs::Folder, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
        ConfirmedAction::SendFile(_) =>
            row(Needs::Folder, Order::Immediate, Flow::Slow, Resend::Never, Text::None),
        ConfirmedAction::StopJob(_) | ConfirmedAction::StopTimer(_) =>
            row(Needs::Tab, Order::Shared, Flow::Slow, Resend::Never, Text::None),
        ConfirmedAction::Until { id, .. } =>
            row(Needs::Agent, Order::Exclusive, Flow::Blocks, Resend::Never, Text::GeneratedPrompt(*id)),
        ConfirmedAction::UseAgent(_) =>
            row(Needs::Agent, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
        ConfirmedAction::Undo(..) | ConfirmedAction::Rewind(..) | ConfirmedAction::Revert(_) =>
            row(Needs::Tab, Order::Exclusive, Flow::Blocks, Resend::Never, Text::None),
    }
}

#[rustfmt::skip]
fn describe_worktree_step(step: &WorktreeStep) -> Description<'_> {
    match step {
        WorktreeStep::Open { prompt: Some(prompt), .. } =>
            row(Needs::Folder, Order::Shared, Flow::Switches, Resend::Never, Text::FirstPrompt(prompt)),
        WorktreeStep::Open { prompt: None, .. } =>
            row(Needs::Folder, Order::Shared, Flow::Switches, Resend::Never, Text::None),
        WorktreeStep::Task { prompt, .. } =>
            row(Needs::Folder, Order::Shared, Flow::Slow, Resend::Safe, Text::FirstPrompt(prompt)),
        WorktreeStep::DeleteBranch { .. } | WorktreeStep::ForgetTaskAnswers =>
            row(Needs::Folder, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
        WorktreeStep::AgreeToCheck(LandingKind::Local, _) | WorktreeStep::AbortRebase | WorktreeStep::EditMessage(..) =>
            row(Needs::Tab, Order::Shared, Flow::Blocks, Resend::Never, Text::None),
        // These steps run the project's check or git's hooks, or they ask a remote. That can take a long time.
        WorktreeStep::Land { .. } | WorktreeStep::Commit(_) | WorktreeStep::AskToPush(_) | WorktreeStep::Push { .. }
        | WorktreeStep::AgreeToCheck(LandingKind::PullRequest, _) =>
            row(Needs::Tab, Order::Shared, Flow::Slow, Resend::Never, Text::None),
        WorktreeStep::HandOver(_, prompt) =>
            row(Needs::AgentForPrompt, Order::Shared, Flow::Blocks, Resend::Never, Text::GeneratedPrompt(prompt.id)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ConversationId, Extent};
    use crate::protocol::{Consent, Name, parse_input};

    const ID: PromptId = PromptId(7);

    fn typed(text: &str) -> Request {
        Request::to(ConversationId(1), parse_input(text, ID).unwrap())
    }

    #[test]
    fn every_way_to_type_a_prompt_reports_its_text_and_can_be_cancelled() {
        let step = WorktreeStep::Open {
            branch: Name {
                text: "topic".into(),
                is_doubtful: false,
            },
            prompt: Some(NewPrompt {
                id: ID,
                text: "fix it".into(),
            }),
            consent: Consent::Refused,
        };
        let requests = [
            typed("fix it"),
            typed("/steer fix it"),
            typed("/new fix it"),
            typed("/task fix it"),
            typed("/worktree topic fix it"),
            Request::to(ConversationId(1), ConfirmedAction::Worktree(step)),
            Request::Trusting {
                extent: Extent::Folder,
                request: typed("/worktree topic fix it").into(),
            },
        ];
        for request in requests {
            assert_eq!(request.typed_text(), Some("fix it"), "{request:?}");
            let cancel = Request::to(ConversationId(1), Action::CancelPrompt(ID));
            assert_eq!(request.cancellation(), Some(cancel), "{request:?}");
        }
    }

    #[test]
    fn a_command_that_acts_on_no_conversation_has_no_subject() {
        assert_eq!(typed("/search word").subject(), None);
        assert_eq!(
            typed("/status").subject(),
            Some(&Target::Conversation(ConversationId(1)))
        );
    }
}
