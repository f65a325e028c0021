//! A prompt that the agent has scheduled for itself. Timers are stored as JSON, so never rename or remove a field or
//! variant.

use serde::{Deserialize, Serialize};

use crate::util::text::excerpt;
use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    /// The agent's id for the timer.
    pub id: String,
    pub prompt: String,
    pub schedule: Schedule,
    /// True if the agent keeps this timer when the agent is restarted.
    pub survives_restart: bool,
    pub state: TimerState,
    /// The time at which the timer was set, if that is known.
    #[serde(default)]
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// The timer fires once, at the given time if that is known.
    Once(Option<Timestamp>),
    /// The timer fires repeatedly. The text describes its schedule.
    Repeating(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimerState {
    Active,
    /// The timer's agent was stopped. The timer only runs again if the user resumes it.
    Paused,
    /// The user has stopped the timer. The timer may still exist inside the agent, so Friday declines the turns that
    /// the timer starts.
    Ended,
}

/// A change to the agent's timers, as reported by the agent.
#[derive(Debug)]
pub enum TimerUpdate {
    Added(Timer),
    Removed(String),
    /// The complete list of the agent's timers.
    All(Vec<Timer>),
}

impl Timer {
    pub fn due(&self) -> Option<Timestamp> {
        match self.schedule {
            Schedule::Once(due) => due,
            Schedule::Repeating(_) => None,
        }
    }

    /// Returns the start of the timer's prompt, in quotes.
    pub fn name(&self) -> String {
        format!("\"{}\"", excerpt(&self.prompt, 80))
    }

    /// Describes when the timer fires, such as `once, in 5m`.
    pub fn describe_schedule(&self) -> String {
        match &self.schedule {
            Schedule::Once(Some(due)) => format!("once, in {}", due.remaining()),
            Schedule::Once(None) => "once".to_owned(),
            Schedule::Repeating(schedule) => format!("repeats: {}", excerpt(schedule, 60)),
        }
    }
}
