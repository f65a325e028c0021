//! Sends each request to its handler, and keeps the requests for one conversation in order.

use anyhow::{Result, bail};
use tokio::time::Instant;

use super::call::{Call, project_of};
use super::export::IfExists;
use super::restart::restart;
use super::{
    agents, browse, closing, conversations, critique, delete, drafts, export, file, fork, history, images, jobs,
    limits, modes, overview, pasted_images, phones, plans, projects, prompts, questions, queue, reopen, revert, review,
    rewind, search, shell, spare, status, transcripts, undo, until, worktrees,
};
use crate::model::{Extent, Timing, UndoScope};
use crate::protocol::{
    Action, Command, ConfirmedAction, Event, LandingKind, NumberedRequest, Order, Outcome, Reply, Request, Target,
    Text, help_text,
};
use crate::server::effects::handle::Server;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::server::state::tab::Tab;

/// Handles a request, and sends the reply as an event with the request's number.
pub async fn answer(server: Server, caller: Caller, NumberedRequest { number, request }: NumberedRequest) {
    if let Request::Read { conversation, range } = request {
        return transcripts::read(&server, &caller, number, conversation, range).await;
    }
    let kind = request.kind();
    let conversation = request.conversation().map(|id| id.0);
    tracing::debug!(client = ?caller.id, number, kind, conversation, "received a request");
    // A server that is exiting does not reply. The client then sends the request to the next server, or reports the
    // request as unanswered. The exception is the list of images, which the Telegram bot needs for its last messages.
    if server.state().lifecycle.is_leaving() && !matches!(request, Request::ListImages { .. }) {
        return;
    }
    // The log lines below help to find out where a lost prompt was last seen. They never contain the prompt's text.
    let text = request.description().text;
    let prompt = text.prompt_id().map(|id| id.0);
    // Log the reason for a failure only if the request is a plain prompt. The errors of other requests can quote what
    // the user typed, or a command's output.
    let may_log_reason = matches!(text, Text::Prompt(_));
    if prompt.is_some() {
        tracing::info!(prompt, conversation, origin = ?caller.info.origin, "received a prompt");
    }
    let result = dispatch(&server, &caller, request, None).await;
    match &result {
        Err(error) if may_log_reason => tracing::info!(prompt, "refused a prompt: {error:#}"),
        Err(_) if prompt.is_some() => tracing::info!(prompt, kind, "a request with a prompt failed"),
        _ => {}
    }
    let reply = result.unwrap_or_else(|error| Reply::failed(format!("{error:#}")));
    let outcome: &str = (&reply.outcome).into();
    tracing::debug!(client = ?caller.id, number, kind, conversation, outcome, "answered a request");
    server.change(|state| state.clients.tell(caller.id, Event::Reply { number, reply }));
}

async fn dispatch(server: &Server, caller: &Caller, request: Request, trust: Option<Extent>) -> Result<Reply> {
    match request {
        Request::To(target, action) => return dispatch_in_order(server, caller, target, action, trust).await,
        Request::Trusting { extent, request } => {
            return Box::pin(dispatch(server, caller, *request, Some(extent))).await;
        }
        Request::Open { path, purpose } => return projects::open(server, caller, path, purpose, trust).await,
        Request::Reopen { conversation, at } => return reopen::reopen(server, caller, conversation, at).await,
        Request::FindPrompt(id) => {
            return Ok(prompts::find(server, id)
                .await?
                .map(Outcome::Accepted)
                .unwrap_or_default()
                .into());
        }
        Request::ListImages { conversation, end } => return images::list(server, conversation, end).await,
        Request::Phone(request) => return phones::handle(server, request).await,
        Request::View(id) => return Ok(server.change(|state| transcripts::view(state, caller, id))),
        Request::Prepare(preparation) => spare::prepare(server, caller, preparation).await?,
        Request::Forget(project) => projects::forget(server, &project).await?,
        Request::Subscribe(id) => server.change(|state| transcripts::subscribe(state, caller, id)),
        Request::Unsubscribe(id) => server.change(|state| state.clients.unsubscribe(caller.id, id)),
        Request::Inspect(conversations) => overview::send_readiness(server, caller, conversations).await,
        Request::AwaitStorage => server.store().flush_if_healthy().await,
        Request::StopSearch => _ = server.change(|state| state.clients.stop_searches(caller.id)),
        Request::SetCanAnswer(can_answer) => {
            server.change(|state| questions::set_can_answer(state, caller, can_answer))
        }
        Request::Read { .. } => bail!("A request to read a transcript cannot also grant trust."),
    }
    Ok(Reply::default())
}

async fn dispatch_in_order(
    server: &Server,
    caller: &Caller,
    target: Target,
    action: Action,
    trust: Option<Extent>,
) -> Result<Reply> {
    let received = Instant::now();
    let resolve = || match &target {
        Target::Conversation(id) => Some(*id),
        Target::Project(project) => server.state().current_in(&project.id).map(Tab::id),
    };
    let order = action.description().order;
    let mut lock = match resolve() {
        Some(id) if order != Order::Immediate => Some(server.enter(Lane::Requests(id)).await),
        _ => None,
    };
    // Look up the conversation again, because the project's current conversation may have changed while this request
    // waited.
    let conversation = resolve();
    let project = match target {
        Target::Project(project) => project,
        Target::Conversation(id) => project_of(server, id).await?,
    };
    if order == Order::Shared {
        lock.take();
    }
    run_action(
        &Call {
            server,
            caller,
            project,
            conversation,
            trust,
            received,
            takes_draft: drafts::is_taken_by(caller, &action),
        },
        action,
    )
    .await
}

async fn run_action(call: &Call<'_>, action: Action) -> Result<Reply> {
    match action {
        Action::Prompt(prompt) => prompts::accept(call, prompt, Timing::InTurn).await,
        Action::AgentCommand(prompt) => prompts::accept_agent_command(call, prompt).await,
        Action::Command(command) => run_command(call, command).await,
        Action::NextMode => modes::next_mode(call).await,
        Action::Confirmed(ConfirmedAction::Delete) => delete::delete(call).await,
        Action::Confirmed(ConfirmedAction::Export { file, may_overwrite }) => {
            let if_exists = if may_overwrite {
                IfExists::Overwrite
            } else {
                IfExists::Fail
            };
            export::write(call, file.into(), if_exists).await
        }
        Action::Confirmed(ConfirmedAction::AtLimit(choice)) => limits::choose(call, choice).await,
        Action::Confirmed(ConfirmedAction::UseAgent(agent)) => agents::use_agent(call, agent).await,
        Action::Confirmed(ConfirmedAction::RemoveWorktree(files)) => worktrees::remove(call, &files).await,
        Action::Confirmed(ConfirmedAction::Worktree(step)) => worktrees::take_step(call, step).await,
        Action::Confirmed(ConfirmedAction::Undo(prompt, scope)) => undo::undo(call, prompt, scope).await,
        Action::Confirmed(ConfirmedAction::Rewind(seq, rewound)) => rewind::rewind(call, seq, rewound).await,
        Action::Confirmed(ConfirmedAction::Until { id, command }) => until::agree(call, id, command).await,
        Action::Confirmed(ConfirmedAction::StopJob(id)) => jobs::stop_job(call, id).await,
        Action::Confirmed(ConfirmedAction::StopTimer(id)) => jobs::stop_timer(call, &id).await,
        Action::Confirmed(ConfirmedAction::Revert(target)) => revert::revert(call, target).await,
        Action::Confirmed(ConfirmedAction::SendFile(path)) => file::send_confirmed(call, path).await,
        Action::SendImage(image) => file::image(call, image).await,
        Action::ShowPatch { scope, path } => review::patch(call, scope, path).await,
        Action::Rewind(seq) => rewind::ask(call, seq).await,
        Action::SaveComments { comments, replaces } => review::save_comments(call, comments, replaces).await,
        Action::SendComments { prompt, selection } => review::send_comments(call, prompt, selection).await,
        Action::DiscardFindings(critique) => review::discard_findings(call, critique).await,
        Action::Answer { question, response } => questions::answer(call, question, &response).await,
        Action::EditPlan { question, plan } => plans::edit(call, question, plan).await,
        Action::PromptAside { prompt, mode } => conversations::prompt_aside(call, prompt, mode).await,
        Action::CancelPrompt(prompt) => queue::cancel_prompt(call, prompt),
        Action::SteerWith { prompt, turn_since } => queue::steer_with_one(call, prompt, turn_since),
        Action::BrowseProjects(range) => browse::open_range(call, range).await,
        Action::Unqueue => queue::unqueue(call),
        Action::Adopt { session, title } => reopen::adopt(call, session, title).await,
        Action::Focus => conversations::focus(call),
        Action::Visit => reopen::visit(call).await,
        Action::Wake => agents::wake(call),
        Action::Shell(command) => shell::run(call, command).await,
        Action::DropOutputs => shell::drop_outputs(call),
        Action::SaveImage(image) => pasted_images::save(call, image).await,
        Action::SaveDraft(draft) => drafts::save(call, draft).await,
        Action::LoadDraft => drafts::load(call).await,
        Action::LastAnswer => transcripts::last_answer(call).await,
        Action::ListReadyActions => overview::list_actions(call).await,
        Action::TakeOffer(action, offered) => {
            worktrees::check_offer(call, offered).await?;
            run_command(call, action.command()).await
        }
        Action::RepeatLoop(earlier) => until::repeat(call, earlier).await,
        Action::LoggedIn => agents::check_login(call).await,
    }
}

async fn run_command(call: &Call<'_>, command: Command) -> Result<Reply> {
    match command {
        Command::Project(query) => projects::find(call, query).await,
        Command::PreviousProject => projects::go_back(call).await,
        Command::Projects => Ok(projects::list(&call.server.state())),
        Command::New(prompt) => conversations::new(call, prompt).await,
        Command::Title(title) => conversations::set_title(call, &title).await,
        Command::Overview => Ok(overview::overview(call.server, call.caller.audience()).await),
        Command::Status => status::status(&call.server.state(), call.conversation()?, call.caller.audience()),
        Command::Clear => closing::clear(call).await,
        Command::Steer(Some(prompt)) => prompts::accept(call, prompt, Timing::AtOnce).await,
        Command::Steer(None) => queue::steer_with_queued(call),
        Command::Cancel => queue::cancel(call),
        Command::Close => closing::close(call).await,
        Command::Queue(command) => queue::run_command(call, command).await,
        Command::Jobs(command) => jobs::run_command(call, command).await,
        Command::Limit(command) => limits::run_command(call, command).await,
        Command::Retry(prompt) => limits::retry(call, prompt),
        Command::Mode(wanted) => modes::mode(call, wanted).await,
        Command::Model(wanted) => modes::model(call, wanted).await,
        Command::Agent(agent) => agents::choose(call, agent).await,
        Command::Login(method) => agents::login(call, method).await,
        Command::Resume(number) => history::resume(call, number).await,
        Command::Search(text) => search::search(call.server, call.caller, text).await,
        Command::Export(name) => export::export(call, name).await,
        Command::Delete(number) => delete::ask(call, number).await,
        Command::Worktree(command) => worktrees::run_command(call, command).await,
        Command::Task(prompt) => worktrees::run_task(call, prompt).await,
        Command::Diff(scope) => review::diff(call, scope).await,
        Command::File(typed) => file::file(call, typed).await,
        Command::SendComments(prompt) => review::send_all_comments(call, prompt).await,
        Command::Undo(prompt) => undo::ask(call, prompt, UndoScope::default()).await,
        Command::UndoPart(scope) => undo::ask(call, None, scope).await,
        Command::Land => worktrees::ask_to_land(call, LandingKind::Local, None).await,
        Command::LandPullRequest => worktrees::ask_to_land(call, LandingKind::PullRequest, None).await,
        Command::LandWithMessage(kind, message) => worktrees::ask_to_land(call, kind, Some(message)).await,
        Command::Until { id, command } => until::until(call, id, command).await,
        Command::Redo => undo::redo(call).await,
        Command::Rewind(number) => rewind::choose(call, number).await,
        Command::Fork(agent) => fork::fork(call, agent).await,
        Command::Critique { id, agent } => critique::critique(call, id, agent).await,
        Command::Mirror(is_on) => phones::mirror(call, is_on).await,
        Command::Kill => restart(call.server).await.map(|()| Reply::done("Restarting…")),
        Command::Help => Ok(Reply::done(help_text())),
        Command::Quit => {
            bail!("/quit only works in the terminal. To stop Friday's background process, run `friday stop`.")
        }
    }
}
