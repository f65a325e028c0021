//! The loop that `/until` runs: a check, a turn that fixes its failure, and the check again. Each such turn is a round.
//!
//! A [`CheckLoop`] is stored as JSON, so only add fields and variants.

use serde::{Deserialize, Serialize};

use super::entry::{Ending, Level, LoopEnd, LoopEvent, Origin};
use super::ids::PromptId;
use super::limit::InterruptedTurn;

pub const MOST_ROUNDS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckLoop {
    /// The id that the client chose. A script follows and cancels the loop by this id, as it does a prompt.
    pub id: PromptId,
    pub command: String,
    pub folder: CheckFolder,
    /// The front end that started the loop. Each round is treated as if this front end had sent its prompt.
    pub origin: Origin,
    /// For a task, the id of the files before the task began. The check does not run while the files have this id.
    pub task_files: Option<String>,
    /// The prompts of the rounds that have begun.
    pub rounds: Vec<PromptId>,
    pub stage: LoopStage,
    /// The user's turn that is running, or that a crash has interrupted. The work is only half done, so a loop that
    /// continues finishes this turn before it runs the check.
    #[serde(default)]
    pub unfinished_turn: Option<InterruptedTurn>,
}

/// What Friday remembers about a loop that has ended, so that the user can run it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedLoop {
    pub id: PromptId,
    pub command: String,
}

/// The folder in which a loop's command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckFolder {
    /// The root of the checkout, which is where the check from `.friday.toml` always runs.
    Checkout,
    Project,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopStage {
    /// The check runs as soon as no turn is running and no prompt is waiting.
    CheckDue(CheckCause),
    /// The check is running. `number` distinguishes its result from the late result of an earlier check.
    Checking { number: i64, cause: CheckCause },
    /// The check has failed, and the next round starts as soon as the agent is ready.
    RoundDue(CheckFailure),
    /// The user has stopped the loop. It ends when the running turn or command has ended.
    Stopping,
    /// The loop was interrupted, and does nothing until the user continues it.
    Paused,
}

/// The reason why a check runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckCause {
    Start,
    /// A round has run. `files` is the id of the files before that round, if it is known.
    Round {
        files: Option<String>,
    },
    /// The command passed, but files changed while it ran.
    FilesChanged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    /// The command and its output, as a Markdown code block.
    pub output: String,
    /// The id of the files after the check, if it is known.
    pub files: Option<String>,
}

/// The result of one attempt to run a loop's check.
#[derive(Debug)]
pub enum CheckOutcome {
    Passed,
    PassedButFilesChanged,
    Failed(CheckFailure),
    Stopped,
    /// The command did not run, and the loop must end for this reason.
    Skipped(LoopEnd),
    /// Friday could not run the command. The text gives the reason.
    Impossible(String),
}

/// The state of a loop that is sent to every client. It never contains the command or its output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopProgress {
    pub step: LoopStep,
    /// The number of rounds that have begun.
    pub rounds: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoopStep {
    Checking,
    /// The agent has work to do before the next check.
    Working,
    Paused,
}

impl CheckLoop {
    pub fn new(id: PromptId, command: String, folder: CheckFolder, origin: Origin) -> Self {
        Self {
            id,
            command,
            folder,
            origin,
            task_files: None,
            rounds: Vec::new(),
            stage: LoopStage::CheckDue(CheckCause::Start),
            unfinished_turn: None,
        }
    }

    pub fn progress(&self) -> LoopProgress {
        let step = match self.stage {
            LoopStage::Checking { .. } => LoopStep::Checking,
            LoopStage::CheckDue(_) | LoopStage::RoundDue(_) | LoopStage::Stopping => LoopStep::Working,
            LoopStage::Paused => LoopStep::Paused,
        };
        LoopProgress {
            step,
            rounds: self.rounds.len(),
            origin: self.origin,
        }
    }
}

impl LoopProgress {
    pub fn is_paused(self) -> bool {
        self.step == LoopStep::Paused
    }

    /// Returns a short text such as `check · round 2 of 5`.
    pub fn describe(self) -> String {
        match (self.step, self.rounds) {
            (LoopStep::Paused, _) => "/until is paused".to_owned(),
            (LoopStep::Checking, 0) => "check".to_owned(),
            (LoopStep::Checking, round) => format!("check · round {round} of {MOST_ROUNDS}"),
            (LoopStep::Working, 0) => "check follows".to_owned(),
            (LoopStep::Working, round) => format!("round {round} of {MOST_ROUNDS}"),
        }
    }
}

impl LoopEvent {
    pub fn level(self) -> Level {
        match self {
            Self::Started(_) | Self::Ended(LoopEnd::Passed | LoopEnd::HandedOver) => Level::Info,
            Self::Ended(_) => Level::Warning,
        }
    }
}

impl LoopEnd {
    /// Returns how a turn with the same result would have ended. Only a command that passed counts as done.
    pub fn ending(self) -> Ending {
        match self {
            Self::Passed => Ending::Done,
            Self::Stopped | Self::HandedOver => Ending::Cancelled,
            Self::Paused => Ending::Interrupted,
            Self::OutOfRounds
            | Self::RoundChangedNothing
            | Self::TaskChangedNothing
            | Self::FilesKeepChanging
            | Self::TurnFailed
            | Self::TurnCancelled
            | Self::CannotCheck => Ending::Failed,
        }
    }

    /// Returns the message for the user. Its first line gives the reason, and any second line says what to do.
    pub fn message(self) -> String {
        let text = match self {
            Self::Passed => "The check passed.",
            Self::OutOfRounds => {
                return format!(
                    "The check still fails after {MOST_ROUNDS} rounds, so /until has stopped.\n\
                     Give the agent a hint, and then run /until again."
                );
            }
            Self::RoundChangedNothing => {
                "The check failed and the last round changed no file, so /until has stopped.\n\
                 Read the agent's answer to find out why."
            }
            Self::TaskChangedNothing => "The task changed nothing, so there is nothing to check.",
            Self::FilesKeepChanging => {
                "Files changed during two runs of the command in a row, so the current files are not checked.\n\
                 If the command writes files, add them to .gitignore. Then run /until again."
            }
            Self::TurnFailed => "The turn failed, so /until has stopped.",
            Self::TurnCancelled => "The turn was cancelled, so /until has stopped.",
            Self::CannotCheck => "Friday could not run the check, so /until has stopped.",
            Self::Stopped => "Stopped /until.",
            Self::Paused => {
                "/until was interrupted, and is now paused.\n\
                 To continue it, run /queue run. To discard it, run /cancel."
            }
            Self::HandedOver => "/until continues with the other agent.",
        };
        text.to_owned()
    }
}
