//! The handle through which all code reaches the server's state.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use tokio::sync::{Notify, OwnedMutexGuard};

use super::flush::flush;
use super::limits;
use crate::model::Paths;
use crate::server::state::all::State;
use crate::server::state::lanes::Lane;
use crate::store::Store;

/// A handle to the server. Everything runs on one thread. A request is a task that may wait for the disk or an agent,
/// but it changes state only inside [`Server::change`], which never waits and is therefore atomic.
#[derive(Clone)]
pub struct Server {
    state: Rc<RefCell<State>>,
    changed: Rc<Notify>,
}

impl Server {
    pub fn new(state: State) -> Self {
        Self {
            state: Rc::new(state.into()),
            changed: Rc::default(),
        }
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    pub fn store(&self) -> Store {
        self.state().store.clone()
    }

    pub fn paths(&self) -> Paths {
        self.state().paths.clone()
    }

    /// Changes the state, then stores the results and sends them to clients. The `change` closure must not do I/O,
    /// because all clients wait while the closure runs.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.borrow_mut();
        let result = change(&mut state);
        limits::settle(&mut state);
        flush(&mut state);
        self.changed.notify_waiters();
        result
    }

    /// Waits until `check` returns `Some`, and returns that value.
    pub async fn until<T>(&self, check: impl Fn(&State) -> Option<T>) -> T {
        loop {
            if let Some(value) = check(&self.state()) {
                return value;
            }
            self.changed.notified().await;
        }
    }

    /// Takes the named lock `lane`. Tasks get the lock in the order in which they ask for it.
    pub async fn enter(&self, lane: Lane) -> OwnedMutexGuard<()> {
        let lock = self.state.borrow_mut().lanes.get(lane);
        lock.lock_owned().await
    }
}
