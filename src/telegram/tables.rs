//! The bridge's hold on its tables. It waits out a full disk: going on without the record could lose or repeat something.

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

    /// They are written soon, and together.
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

    /// Sees every write so far. `read` runs on another thread.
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

/// A row that cannot be read must not hold up the others.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Option<T> {
    let parsed = serde_json::from_str(json);
    if parsed.is_err() {
        tracing::warn!("A stored {} could not be read.", std::any::type_name::<T>());
    }
    parsed.ok()
}
