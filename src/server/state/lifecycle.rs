//! Decides whether the server keeps running or exits.

use crate::protocol::LaunchMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Stop,
    Restart,
    /// The server exits without starting a successor. Another server is taking over, or none is needed.
    MakeWay,
}

pub struct Lifecycle {
    launch_mode: LaunchMode,
    run_state: RunState,
    store_trouble: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RunState {
    Serving,
    /// Another server is waiting to replace this server, which exits when its running turns have ended.
    Yielding,
    Leaving(Exit),
}

impl Lifecycle {
    pub fn new(launch_mode: LaunchMode) -> Self {
        Self {
            launch_mode,
            run_state: RunState::Serving,
            store_trouble: None,
        }
    }

    pub fn launch_mode(&self) -> LaunchMode {
        self.launch_mode
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.run_state, RunState::Leaving(_))
    }

    pub fn leave(&mut self, exit: Exit) {
        if !self.is_leaving() {
            self.run_state = RunState::Leaving(exit);
        }
    }

    pub fn make_way(&mut self) {
        if self.run_state == RunState::Serving {
            self.run_state = RunState::Yielding;
        }
    }

    /// Returns the reason why new text cannot be stored, if storing is failing.
    pub fn store_trouble(&self) -> Option<&str> {
        self.store_trouble.as_deref()
    }

    pub fn set_store_trouble(&mut self, trouble: Option<String>) {
        self.store_trouble = trouble;
    }

    /// Returns the way in which the server must exit now, or `None` if it keeps running.
    pub fn due_exit(&self, has_work: bool) -> Option<Exit> {
        match self.run_state {
            RunState::Leaving(exit) => Some(exit),
            RunState::Yielding if !has_work && self.store_trouble.is_none() => Some(Exit::MakeWay),
            RunState::Yielding | RunState::Serving => None,
        }
    }

    pub fn may_leave_when_unused(&self) -> bool {
        self.launch_mode == LaunchMode::OnDemand && self.store_trouble.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_with_unsaved_text_leaves_only_when_told_to() {
        let mut lifecycle = Lifecycle::new(LaunchMode::OnDemand);
        lifecycle.make_way();
        assert_eq!(lifecycle.due_exit(false), Some(Exit::MakeWay));
        lifecycle.set_store_trouble(Some("The disk is full.".into()));
        assert_eq!(lifecycle.due_exit(false), None);
        assert!(!lifecycle.may_leave_when_unused());
        lifecycle.leave(Exit::Stop);
        assert_eq!(lifecycle.due_exit(true), Some(Exit::Stop));
    }
}
