//! What a client asks of the thread that keeps a link up. A signal is kept until that thread takes it.
//!
//! - A *poke* says that the user has pressed a key, and so is waiting for the host.
//! - A *retry* says that the user has asked to connect, even if the last error needs a person.
//! - A *refusal* ends the link, because the host has sent something that Friday would never send.

use std::sync::{Mutex, PoisonError};

use futures::FutureExt;
use tokio::sync::Notify;

use super::error::HostError;

#[derive(Default)]
pub struct Signals {
    poked: Notify,
    retried: Notify,
    refused: Notify,
    refusal: Mutex<Option<HostError>>,
}

impl Signals {
    pub fn send_poke(&self) {
        self.poked.notify_one();
    }

    pub async fn poke(&self) {
        self.poked.notified().await;
    }

    pub fn forget_poke(&self) {
        self.poke().now_or_never();
    }

    pub fn send_retry(&self) {
        self.retried.notify_one();
    }

    pub async fn retry(&self) {
        self.retried.notified().await;
    }

    pub fn forget_retry(&self) {
        self.retry().now_or_never();
    }

    pub fn send_refusal(&self, error: HostError) {
        *self.refusal.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        self.refused.notify_one();
    }

    pub async fn refusal(&self) -> HostError {
        loop {
            self.refused.notified().await;
            if let Some(error) = self.refusal.lock().unwrap_or_else(PoisonError::into_inner).take() {
                return error;
            }
        }
    }
}
