//! Tracks whether Friday reads and writes files for an agent, and whether it must still ask before it writes.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::launch::Launch;
use super::program::{built_in, profile_of};

#[derive(Default)]
pub struct FileAccess {
    is_offered: AtomicBool,
    is_read_only: AtomicBool,
    allows_all_edits: AtomicBool,
}

impl FileAccess {
    /// Offers to read and write files for the agent. The offer is only made if Friday needs it to ask the user before
    /// edits, and if Friday runs the agent's program directly.
    ///
    /// An agent that runs through a command such as `ssh` or `docker` must not get access to the files of this machine.
    pub fn offer_to(&self, launch: &Launch) {
        self.is_read_only.store(launch.is_read_only(), Ordering::Relaxed);
        let command = &launch.command;
        let profile = profile_of(command);
        let is_direct = built_in(command).is_some() || Path::new(&command.program).ends_with(profile.program);
        let is_offered = profile.edits_through_friday.is_some() && is_direct;
        self.is_offered.store(is_offered, Ordering::Relaxed);
    }

    pub fn is_offered(&self) -> bool {
        self.is_offered.load(Ordering::Relaxed)
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only.load(Ordering::Relaxed)
    }

    pub fn allow_all_edits(&self) {
        self.allows_all_edits.store(true, Ordering::Relaxed);
    }

    pub fn allows_all_edits(&self) -> bool {
        self.allows_all_edits.load(Ordering::Relaxed)
    }
}
