//! A thread that answers questions, so that the UI never waits for the disk.

use std::sync::mpsc;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::mpsc::unbounded_channel;

/// Dropping it closes both channels, which is the thread's sign to end.
pub struct Worker<Question, Answer> {
    questions: mpsc::Sender<Question>,
    answers: UnboundedReceiver<Answer>,
}

impl<Question: Send + 'static, Answer: Send + 'static> Worker<Question, Answer> {
    pub fn start(serve: impl FnOnce(&mpsc::Receiver<Question>, &UnboundedSender<Answer>) + Send + 'static) -> Self {
        let ((questions, asked), (answered, answers)) = (mpsc::channel(), unbounded_channel());
        std::thread::spawn(move || serve(&asked, &answered));
        Self { questions, answers }
    }

    pub fn ask(&self, question: Question) {
        _ = self.questions.send(question);
    }

    /// Safe to cancel.
    pub async fn results(&mut self) -> Answer {
        match self.answers.recv().await {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}
