//! Usage limits, and the pause that follows one. A [`Pause`] is stored as JSON, so only add fields and variants.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent_command::AgentCommand;
use super::entry::{Origin, TurnCause};
use super::ids::PromptId;
use super::project::ProjectId;
use super::prompt::Timing;
use crate::util::time::Timestamp;

/// The number of times in a row that Friday waits for a reset and finds the account still limited. After that, Friday
/// asks the user again.
pub const MOST_WAITS: u32 = 5;
/// Reset times that are further away than this are ignored. The longest known limits are monthly.
const LONGEST_WAIT: Duration = Duration::from_secs(32 * 24 * 3600);

/// An agent together with its login. The conversations of one account share its usage limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub agent: AgentCommand,
    /// A fingerprint of the folder that holds the login, or 0 for the agent's usual folder.
    pub login: u64,
}

impl Account {
    pub fn name(&self) -> &str {
        self.agent.label()
    }
}

/// The state of a conversation whose work was interrupted and may go on. No queued prompt starts during a pause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub account: Account,
    pub stage: PauseStage,
    /// The turn to continue. It is `None` if only queued prompts are left to run.
    pub interrupted: Option<InterruptedTurn>,
    /// The number of times in a row that this work has waited for a reset without finishing a turn.
    pub waits: u32,
    /// The order and the timing of the queued prompts. The database stores this information nowhere else.
    pub queue: Vec<QueuePlace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseStage {
    /// The account is at its limit, and the user has not yet chosen what to do.
    Undecided {
        resets_at: Option<Timestamp>,
    },
    Waiting {
        until: Timestamp,
    },
    /// The work goes on as soon as the agent is ready.
    Due(TurnCause),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterruptedTurn {
    pub prompt: PromptId,
    /// The steers that became part of the turn.
    pub steers: Vec<PromptId>,
    pub text: String,
    /// True if `text` came from the user. False if the agent began the turn by itself.
    pub is_from_user: bool,
    /// True if `text` can contain the output of an `/until` check. The transcript then does not quote `text`.
    #[serde(default)]
    pub has_check_output: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuePlace {
    pub prompt: PromptId,
    pub timing: Timing,
}

/// A turn that has failed, and the prompts that were queued behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTurn {
    pub turn: InterruptedTurn,
    pub queued: Vec<PromptId>,
}

/// The user's answer to the question that Friday asks at a usage limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LimitChoice {
    Wait,
    ContinueWith(Handover),
    Stop,
}

/// The paused conversations that the user has agreed to give to another agent. They are selected by account and by
/// project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub from: Account,
    pub to: AgentCommand,
    pub projects: Vec<ProjectId>,
}

impl Pause {
    pub fn interrupts(&self, prompt: PromptId) -> bool {
        self.interrupted
            .as_ref()
            .is_some_and(|turn| turn.prompt == prompt || turn.steers.contains(&prompt))
    }
}

impl PauseStage {
    /// Returns the time at which the conversation will continue by itself.
    pub fn resumes_at(self) -> Option<Timestamp> {
        match self {
            Self::Waiting { until } => Some(until),
            Self::Undecided { .. } | Self::Due(_) => None,
        }
    }

    pub fn resets_at(self) -> Option<Timestamp> {
        match self {
            Self::Undecided { resets_at } => resets_at,
            Self::Waiting { .. } | Self::Due(_) => self.resumes_at(),
        }
    }

    pub fn is_at_limit(self) -> bool {
        !matches!(self, Self::Due(_))
    }

    pub fn describe(self) -> String {
        match self {
            Self::Undecided { resets_at: Some(time) } if time.time_left().is_zero() => {
                "The usage limit has reset, but this conversation is paused until you run /retry or /cancel".to_owned()
            }
            Self::Undecided { .. } => {
                "Paused at a usage limit until you answer Friday's question, or run /limit".to_owned()
            }
            Self::Waiting { until } => format!("Continues {}, after the usage limit resets", until.on_clock()),
            Self::Due(_) => "About to continue".to_owned(),
        }
    }
}

/// Returns the reset time that an agent reported, unless that time has passed or is absurdly far away.
pub fn believable_reset(reported: Option<Timestamp>) -> Option<Timestamp> {
    reported.filter(|time| !time.time_left().is_zero() && time.time_left() <= LONGEST_WAIT)
}

/// Returns a sentence that says when a limit resets.
pub fn describe_reset(resets_at: Option<Timestamp>) -> String {
    match resets_at {
        Some(time) if time.time_left().is_zero() => "The limit has already reset.".to_owned(),
        Some(time) => format!("The limit resets {}.", time.on_clock()),
        None => "Friday does not know when the limit resets.".to_owned(),
    }
}
