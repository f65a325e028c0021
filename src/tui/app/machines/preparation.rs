//! Tells the server which folder is selected in the picker, so that an agent is ready there before the user presses
//! Enter.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::Connections;
use crate::protocol::{Preparation, Request};

/// The time that a folder must stay selected before the server is told, so that scrolling past it starts no agent.
const REST: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct PreparationReporter {
    reported: Preparation,
    /// The selected folder, and the time at which the server will be told about it.
    pending: Option<(Preparation, Instant)>,
}

impl PreparationReporter {
    pub fn update(&mut self, wanted: Preparation, connections: &mut Connections) {
        if wanted == Preparation::Nothing {
            self.pending = None;
            return self.report(wanted, connections);
        }
        if self.reported == Preparation::Nothing {
            self.report(Preparation::Anywhere, connections);
        }
        match &self.pending {
            _ if wanted == self.reported => self.pending = None,
            Some((pending, due)) if *pending == wanted => {
                if *due <= Instant::now() {
                    self.pending = None;
                    self.report(wanted, connections);
                }
            }
            _ => self.pending = Some((wanted, Instant::now() + REST)),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.pending.as_ref().map(|(_, due)| *due)
    }

    fn report(&mut self, wanted: Preparation, connections: &mut Connections) {
        if wanted != self.reported {
            self.reported = wanted.clone();
            connections.send(Request::Prepare(wanted));
        }
    }
}
