//! Keeps a client on another machine from having two connections.
//!
//! Such a client gives up a silent link and opens a new one. The network can still deliver the old link's requests
//! later. They must not run after the requests of the new link.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use tokio::sync::Notify;

use crate::protocol::LinkId;

/// The newest generation of each attached client, by the client's token.
#[derive(Default)]
pub struct Links(RefCell<HashMap<u64, (u64, Weak<Notify>)>>);

impl Links {
    /// Returns a signal that is given when a newer link replaces this one. Returns `None` if that has already happened.
    pub fn admit(&self, link: Option<LinkId>) -> Option<Rc<Notify>> {
        let replaced = Rc::new(Notify::new());
        let Some(link) = link else { return Some(replaced) };
        let mut links = self.0.borrow_mut();
        links.retain(|_, (_, signal)| signal.strong_count() > 0);
        if let Some((generation, signal)) = links.get(&link.token) {
            if *generation > link.generation {
                return None;
            }
            signal.upgrade()?.notify_one();
        }
        links.insert(link.token, (link.generation, Rc::downgrade(&replaced)));
        Some(replaced)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_link_that_arrives_late_does_not_replace_a_newer_one() {
        let links = Links::default();
        let admit = |token, generation| links.admit(Some(LinkId { token, generation }));
        let newer = admit(1, 2).unwrap();
        assert!(admit(1, 1).is_none());
        let _other_client = admit(2, 3).unwrap();
        assert!(newer.notified().now_or_never().is_none());
        let _newest = admit(1, 3).unwrap();
        assert!(newer.notified().now_or_never().is_some());
    }
}
