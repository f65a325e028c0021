//! Answers a remote client's questions about this machine's disk.

use crate::config::Config;
use crate::model::Paths;
use crate::protocol::{Lookup, LookupResult};

/// The state that one proxy keeps between lookups.
pub struct Lookups;

impl Lookups {
    pub fn new(_: Paths, _: Config) -> Self {
        Self
    }

    /// Answers one lookup. Several calls run at once on the relay's thread, so slow work must use another thread.
    pub async fn answer(&self, _: Lookup) -> LookupResult {
        LookupResult::Failed("This version of Friday cannot list its folders for another machine.".into())
    }
}
