//! The latest usage that each account's agents have reported. It is not stored, because it is soon out of date.

use crate::model::{Account, Meter};

#[derive(Default)]
pub struct Meters {
    by_account: Vec<(Account, Vec<Meter>)>,
}

impl Meters {
    pub fn is_empty(&self) -> bool {
        self.by_account.is_empty()
    }

    pub fn of(&self, account: &Account) -> &[Meter] {
        let found = self.by_account.iter().find(|(known, _)| known == account);
        found.map_or(&[], |(_, meters)| meters)
    }

    pub fn set(&mut self, account: Account, meters: Vec<Meter>) {
        self.by_account.retain(|(known, _)| *known != account);
        self.by_account.push((account, meters));
    }
}
