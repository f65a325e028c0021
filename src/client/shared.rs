//! A connection that several tasks of one thread use at once.

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::future::{pending, poll_fn};
use std::rc::Rc;

use tokio::sync::oneshot;

use super::connection::{Connection, ConnectionEvent};
use super::replica::Replica;
use crate::model::ConversationId;
use crate::protocol::{Channel, Reply, Request};

/// A shared handle to a connection. One task must keep calling [`Self::next`], or the other tasks get no replies.
#[derive(Clone)]
pub struct SharedConnection {
    connection: Rc<RefCell<Connection>>,
    waiters: Rc<RefCell<HashMap<u64, oneshot::Sender<Reply>>>>,
}

impl SharedConnection {
    pub fn new(channel: Channel) -> Self {
        let mut connection = Connection::default();
        connection.attach(channel);
        Self {
            connection: Rc::new(connection.into()),
            waiters: Rc::default(),
        }
    }

    /// Borrows the replica. Do not keep the borrow across an `await`.
    pub fn replica(&self) -> Ref<'_, Replica> {
        Ref::map(self.connection.borrow(), Connection::replica)
    }

    /// Sends a request, and ignores its reply.
    pub fn send(&self, request: Request) {
        self.connection.borrow_mut().send(request);
    }

    /// Sends a request and waits for its reply. If the server exits before it replies, this method never returns. That
    /// prevents a caller from treating the exit as a refusal of the request.
    pub async fn ask(&self, request: Request) -> Reply {
        let (waiter, reply) = oneshot::channel();
        let number = self.connection.borrow_mut().send(request);
        self.waiters.borrow_mut().insert(number, waiter);
        match reply.await {
            Ok(reply) => reply,
            Err(_) => pending().await,
        }
    }

    pub fn subscribe(&self, conversation: ConversationId) {
        self.connection.borrow_mut().subscribe(conversation);
    }

    /// Waits for the next event that is not a reply. This is safe to cancel.
    pub async fn next(&self) -> ConnectionEvent {
        loop {
            let event = poll_fn(|context| self.connection.borrow_mut().poll_next(context)).await;
            let ConnectionEvent::Reply { number, reply, .. } = event else {
                return event;
            };
            if let Some(waiter) = self.waiters.borrow_mut().remove(&number) {
                _ = waiter.send(reply);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::protocol::{Event, ShutdownReason};

    #[tokio::test]
    async fn each_task_gets_its_own_reply_in_whatever_order_they_come() {
        let (requests, mut received) = mpsc::unbounded_channel();
        let (sender, events) = mpsc::channel(8);
        let connection = SharedConnection::new(Channel { requests, events });
        let server = async {
            let first = received.recv().await.unwrap();
            let second = received.recv().await.unwrap();
            for asked in [second, first] {
                let Request::Open { path, .. } = asked.request else {
                    panic!("another request")
                };
                sender
                    .send(Event::Reply {
                        number: asked.number,
                        reply: Reply::done(path),
                    })
                    .await
                    .unwrap();
            }
            sender.send(Event::Shutdown(ShutdownReason::Stopped)).await.unwrap();
        };
        let ask = |path| connection.ask(Request::switch(path));
        let (a, b, event, ()) = tokio::join!(ask("a"), ask("b"), connection.next(), server);
        assert_eq!([a.text, b.text], ["a", "b"]);
        assert!(matches!(event, ConnectionEvent::Shutdown(_)));
    }
}
