//! A prompt that the agent has scheduled for itself. Timers are stored as JSON, so change these types only by adding.

use serde::{Deserialize, Serialize};

use crate::util::text::excerpt;
use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    /// The agent's name for it.
    pub id: String,
    pub prompt: String,
    pub schedule: Schedule,
    /// The agent still has this timer after it is restarted.
    pub survives_restart: bool,
    pub state: TimerState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// It fires once, at this time if that is known.
    Once(Option<Timestamp>),
    /// It fires again and again, as this text says.
    Repeating(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimerState {
    Active,
    /// Its agent was stopped. It only runs again if the user says so.
    Paused,
    /// The user has ended it. The agent may still have it, so Friday declines the turns that it starts.
    Ended,
}

/// What the agent reports about its timers.
#[derive(Debug)]
pub enum TimerUpdate {
    Added(Timer),
    Removed(String),
    /// These are all the timers that it has.
    All(Vec<Timer>),
}

impl Timer {
    pub fn due(&self) -> Option<Timestamp> {
        match self.schedule {
            Schedule::Once(due) => due,
            Schedule::Repeating(_) => None,
        }
    }

    /// Returns the start of its prompt, in quotes.
    pub fn name(&self) -> String {
        format!("\"{}\"", excerpt(&self.prompt, 80))
    }

    /// Says when it fires, such as `once, in 5m`.
    pub fn describe_schedule(&self) -> String {
        match &self.schedule {
            Schedule::Once(Some(due)) => format!("once, in {}", due.remaining()),
            Schedule::Once(None) => "once".to_owned(),
            Schedule::Repeating(schedule) => format!("repeats: {}", excerpt(schedule, 60)),
        }
    }
}
