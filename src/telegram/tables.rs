//! Access to the Telegram bot's database tables.
//!
//! If the database fails, for example because the disk is full, reads and commits are retried until they succeed.
//! Skipping a failed read or commit could lose a message or run a message twice.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::status::{Status, TroubleSource};
use crate::store::telegram::{QueryResult, TelegramWrite};
use crate::store::{Database, Store, Write};

const RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    store: &'a Store,
    status: &'a Status,
}

impl<'a> Tables<'a> {
    pub fn new(store: &'a Store, status: &'a Status) -> Self {
        Self { store, status }
    }

    /// Queues the writes without waiting. They reach the disk soon, in one transaction.
    pub fn defer(&self, writes: Vec<TelegramWrite>) {
        self.store.defer(writes.into_iter().map(Write::Telegram).collect());
    }

    pub async fn commit(&self, writes: Vec<TelegramWrite>) {
        self.retry(async || {
            self.store
                .commit(writes.iter().cloned().map(Write::Telegram).collect())
                .await
        })
        .await;
    }

    /// Runs `read` on another thread, after all earlier writes have reached the disk.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl Fn(&Database) -> QueryResult<T> + Clone + Send + 'static,
    ) -> T {
        self.retry(async || {
            self.store.flush().await?;
            let read = read.clone();
            self.store.view(move |view| read(view.db)).await
        })
        .await
    }

    async fn retry<T>(&self, attempt: impl AsyncFn() -> Result<T>) -> T {
        loop {
            match attempt().await {
                Ok(value) => {
                    self.status.clear(TroubleSource::Store);
                    return value;
                }
                Err(error) => self
                    .status
                    .report(TroubleSource::Store, format!("Telegram is paused. {error:#}")),
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Parses a stored row. Logs a warning and returns `None` if that fails, so that one damaged row does not block the
/// others.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Option<T> {
    let parsed = serde_json::from_str(json);
    if parsed.is_err() {
        tracing::warn!("A stored {} could not be read.", std::any::type_name::<T>());
    }
    parsed.ok()
}
