//! Handles `/mode` and `/model`, which choose among the settings that the agent offers.

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use super::call::Call;
use crate::model::{AgentRequest, ConversationId, Details, Record, Setting, SettingValue, TaskEdits};
use crate::protocol::{Choice, Command, MenuKind, Reply};
use crate::server::effects::agents::ready_agent;
use crate::server::effects::handle::Server;
use crate::server::effects::queue_block::QueueBlock;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::util::text::unquote;

const NO_MODES: &str = "This agent offers no modes.";

pub async fn mode(call: &Call<'_>, wanted: Option<String>) -> Result<Reply> {
    with_settings(call, async |details| {
        let modes = details.setting(Setting::MODE).context(NO_MODES)?;
        match wanted {
            None => Ok(menu(call, modes, |value| Command::Mode(Some(value.to_owned())))),
            Some(wanted) => choose(call, modes, &wanted).await,
        }
    })
    .await
}

pub async fn next_mode(call: &Call<'_>) -> Result<Reply> {
    with_settings(call, async |details| {
        let modes = details.setting(Setting::MODE).context(NO_MODES)?;
        let next = modes.next_value().context(
            "The mode was not changed, because each of this agent's modes may let it act without asking \
             you. Run /mode to choose one yourself.",
        )?;
        choose(call, modes, &next.id).await
    })
    .await
}

/// Handles `/model`. Without an argument, it lists the models and the agent's other options. With the name of an
/// option, as in `/model effort`, it lists the values of that option.
pub async fn model(call: &Call<'_>, argument: Option<String>) -> Result<Reply> {
    with_settings(call, async |details| {
        let models = details.setting(Setting::MODEL);
        let options: Vec<_> = details
            .settings
            .iter()
            .filter(|setting| ![Setting::MODE, Setting::MODEL].contains(&setting.key.as_str()))
            .collect();
        let Some(argument) = argument else {
            let mut all = models
                .map(|models| choices(call, models, |value| Command::Model(Some(value.to_owned()))))
                .unwrap_or_default();
            all.extend(options.iter().map(|option| {
                Choice::new(
                    describe(option),
                    "…",
                    call.request(Command::Model(Some(option.key.clone()))),
                )
            }));
            ensure!(!all.is_empty(), "This agent offers no models or options.");
            return Ok(Reply::menu(
                models.map_or("Options".to_owned(), describe),
                MenuKind::List,
                all,
            ));
        };
        let (word, value) = argument.split_once(' ').unwrap_or((&argument, ""));
        let names_a_model = models.is_some_and(|models| models.find(&argument).is_some());
        match find_option(&options, word).filter(|_| !names_a_model) {
            Some(option) if value.is_empty() => Ok(menu(call, option, |value| {
                Command::Model(Some(format!("{} {value}", option.key)))
            })),
            Some(option) => choose(call, option, unquote(value)).await,
            None => choose(call, models.context("This agent offers no models.")?, &argument).await,
        }
    })
    .await
}

/// Finds an option by its key, or by a word that only one key contains.
///
/// Agents have different keys for the same thing, such as `effort`, `reasoning_effort` and `thinking`.
fn find_option<'a>(options: &[&'a Setting], word: &str) -> Option<&'a Setting> {
    if let Some(option) = options.iter().find(|option| option.key.eq_ignore_ascii_case(word)) {
        return Some(option);
    }
    let word = word.to_lowercase();
    let is_meant = |part: &str| part == word || (word == "effort" && part == "thinking");
    let mut matches = options
        .iter()
        .filter(|option| option.key.split(['_', '-']).any(is_meant));
    let first = matches.next()?;
    matches.next().is_none().then_some(*first)
}

/// Runs `change` with the agent's settings. Prompts that arrive meanwhile wait until `change` ends. If `change` fails,
/// those prompts are paused, because the user meant them to run with the new setting.
async fn with_settings(call: &Call<'_>, change: impl AsyncFnOnce(Details) -> Result<Reply>) -> Result<Reply> {
    let id = call.conversation()?;
    let earlier: Vec<_> = call
        .server
        .state()
        .tabs
        .get(id)?
        .conversation()
        .queue()
        .iter()
        .map(|prompt| prompt.id)
        .collect();
    let _block = QueueBlock::of(call.server, vec![id]);
    let _lock = call.server.enter(Lane::Settings(id)).await;
    let outcome = async { change(offered(call.server, call.caller, id).await?).await }.await;
    let Err(error) = &outcome else { return outcome };
    let held = call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id).ok()?;
        Some(conversation.change_queue(|queue| queue.pause_all_but(&earlier)))
    });
    ensure!(
        held.unwrap_or(0) == 0,
        "{error:#}\nThe prompts that you sent after this command are paused. Run /queue run to send them."
    );
    outcome
}

/// Sets the mode of a conversation that a script has just opened. If the mode cannot be set, the script's prompt does
/// not run.
pub fn set_first_mode(server: &Server, caller: &Caller, id: ConversationId, wanted: String) {
    let block = QueueBlock::of(server, vec![id]);
    let server = server.clone();
    let caller = caller.clone();
    spawn_local(async move {
        let set_mode = async {
            let details = offered(&server, &caller, id).await?;
            set(&server, id, details.setting(Setting::MODE).context(NO_MODES)?, &wanted)
                .await
                .map(drop)
        };
        if let Err(error) = set_mode.await {
            server.change(|state| {
                if let Ok(conversation) = state.tabs.conversation_mut(id)
                    && conversation.is_up()
                {
                    conversation.fail_agent(format!("{error:#}"));
                }
            });
        }
        drop(block);
    });
}

async fn offered(server: &Server, caller: &Caller, id: ConversationId) -> Result<Details> {
    ready_agent(server, id, &caller.info).await?;
    Ok(server.state().tabs.get(id)?.conversation().details())
}

/// Changes one of the agent's settings, and remembers the value for the project's later conversations.
async fn choose(call: &Call<'_>, setting: &Setting, wanted: &str) -> Result<Reply> {
    let value = set(call.server, call.conversation()?, setting, wanted).await?;
    let reply = Reply::done(format!("{}: {}", setting.name, value.label()));
    call.server.change(|state| {
        state.projects.mark_used(&call.project.id);
        state.projects.update(&call.project.id, |known| {
            _ = known.preferences.choices.insert(setting.key.clone(), value.id)
        });
    });
    call.server.store().flush().await?;
    Ok(reply)
}

/// Changes one of the agent's settings in this conversation only, and returns the new value.
async fn set(server: &Server, id: ConversationId, setting: &Setting, wanted: &str) -> Result<SettingValue> {
    let value = setting.find(wanted).with_context(|| {
        let offered: Vec<_> = setting.values.iter().map(SettingValue::label).collect();
        format!(
            "There is no {} \"{wanted}\". This agent offers: {}",
            setting.name.to_lowercase(),
            offered.join(", ")
        )
    })?;
    let (done, outcome) = oneshot::channel();
    server.state().tabs.get(id)?.tell_agent(AgentRequest::Set {
        key: setting.key.clone(),
        value: value.id.clone(),
        done,
    });
    outcome
        .await
        .context("The agent stopped before it applied the change.")?
        .map_err(|reason| anyhow!(reason))?;
    let remember = |record: &mut Record| {
        record.choices.insert(setting.key.clone(), value.id.clone());
        if setting.key == Setting::MODE
            && let Some(task) = &mut record.task
        {
            task.edits = TaskEdits::AsModeSays;
        }
    };
    server.change(|state| {
        state
            .tabs
            .change(id, |conversation| conversation.change_record(remember))
    });
    Ok(value.clone())
}

fn describe(setting: &Setting) -> String {
    format!("{}: {}", setting.name, setting.current_label())
}

fn menu(call: &Call, setting: &Setting, command: impl Fn(&str) -> Command) -> Reply {
    Reply::menu(describe(setting), MenuKind::List, choices(call, setting, command))
}

fn choices(call: &Call, setting: &Setting, command: impl Fn(&str) -> Command) -> Vec<Choice> {
    let choice = |value: &SettingValue| {
        let about = if value.about.is_empty() {
            &value.name
        } else {
            &value.about
        };
        Choice::new(value.label(), about, call.request(command(&value.id)))
    };
    setting.values.iter().map(choice).collect()
}

/// Waits for pending changes of mode or model, so that a new conversation starts with the latest choice.
pub async fn wait_for_changes(call: &Call<'_>) {
    if let Some(id) = call.conversation {
        drop(call.server.enter(Lane::Settings(id)).await);
    }
}
