//! Questions about a machine's disk, which `friday proxy` answers for a client on another machine.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Lookup {
    /// Asks whether the path exists.
    Exists(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LookupResult {
    Exists(bool),
}
