//! Runs the tasks that receive updates from Telegram and handle them.

use std::convert::Infallible;

use futures::channel::mpsc;

use super::dispatcher::Dispatcher;
use super::inbox::Inbox;
use super::poller::Poller;
use super::presses::Presses;
use super::router::Router;
use crate::model::Paths;
use crate::telegram::api::Api;
use crate::telegram::outbound::SharedState;

/// Polls for updates and handles them until the future is dropped. `bot` is the bot's id.
///
/// This function owns the inbox and the dispatcher, which only the inbound tasks use.
pub async fn run(shared: &SharedState<'_>, api: &Api, bot: &str, paths: &Paths) -> Infallible {
    let inbox = Inbox::new(shared.tables);
    let (sender, slow_requests) = mpsc::unbounded();
    let dispatcher = Dispatcher::new(shared, sender);
    let poller = Poller::new(shared, &inbox, bot);
    let router = Router::new(shared, &inbox, &dispatcher, paths);
    let presses = Presses::new(shared, &dispatcher, api);
    let (never, ..) = tokio::join!(
        poller.run(api),
        router.run(api),
        presses.run(&inbox),
        dispatcher.run(slow_requests)
    );
    never
}
