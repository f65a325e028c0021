//! Reconnects a client whenever the server restarts.

use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::connection::{Connection, ConnectionEvent};
use super::connector::Connector;
use super::error::ConnectError;
use crate::protocol::{Channel, LaunchMode, ShutdownReason};

/// How long a client waits for a restarting server to come back, by itself or through its service manager. After this
/// time, the client starts a server.
pub const RESTART_WAIT: Duration = Duration::from_secs(10);

pub struct Reconnector {
    connector: Connector,
    attempt: Option<LocalBoxFuture<'static, Result<Channel, ConnectError>>>,
    is_restarting: bool,
}

impl Reconnector {
    pub fn new(connector: Connector) -> Self {
        let mut reconnector = Self {
            connector,
            attempt: None,
            is_restarting: false,
        };
        reconnector.start_attempt(Duration::ZERO);
        reconnector
    }

    /// Waits for the next event, and reconnects if necessary. This method is safe to cancel. It starts a server
    /// whenever no server is running, so stop calling it after [`ShutdownReason::Stopped`].
    pub async fn next(&mut self, connection: &mut Connection) -> Result<ConnectionEvent, ConnectError> {
        if let Some(attempt) = &mut self.attempt {
            let channel = attempt.await;
            self.attempt = None;
            connection.attach(channel?);
        }
        let event = connection.next().await;
        match event {
            ConnectionEvent::Shutdown(ShutdownReason::Restarting) => self.is_restarting = true,
            ConnectionEvent::Lost { .. } => {
                let will_return =
                    std::mem::take(&mut self.is_restarting) || connection.launch_mode() == Some(LaunchMode::Supervised);
                self.start_attempt(if will_return { RESTART_WAIT } else { Duration::ZERO });
            }
            _ => {}
        }
        Ok(event)
    }

    fn start_attempt(&mut self, wait: Duration) {
        let connector = self.connector.clone();
        self.attempt = Some(async move { connector.open_channel(wait).await }.boxed_local());
    }
}
