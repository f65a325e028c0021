//! Holds a disk's answer, which may not have arrived yet.

use std::task::{Context, Poll, Waker};

use super::disk::Answer;

pub enum Reading<T> {
    Waiting(Answer<T>),
    Done(T),
    Failed(String),
}

impl<T> Reading<T> {
    /// Sends the question. The local disk's answer is there at once.
    pub fn start(answer: Answer<T>) -> Self {
        let mut reading = Self::Waiting(answer);
        reading.poll(&mut Context::from_waker(Waker::noop()));
        reading
    }

    /// Returns true if the answer has arrived during this call.
    pub fn poll(&mut self, context: &mut Context) -> bool {
        let Self::Waiting(answer) = self else { return false };
        match answer.as_mut().poll(context) {
            Poll::Ready(Ok(value)) => *self = Self::Done(value),
            Poll::Ready(Err(error)) => *self = Self::Failed(error),
            Poll::Pending => return false,
        }
        true
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting(_))
    }
}
