//! A thread that answers queries.

use std::sync::mpsc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// The handle of a worker thread. Dropping it closes both channels, which tells the thread to end.
pub struct Worker<Input, Output> {
    inputs: mpsc::Sender<Input>,
    outputs: UnboundedReceiver<Output>,
}

impl<Input: Send + 'static, Output: Send + 'static> Worker<Input, Output> {
    pub fn start(serve: impl FnOnce(&mpsc::Receiver<Input>, &UnboundedSender<Output>) + Send + 'static) -> Self {
        let (inputs, received) = mpsc::channel();
        let (sender, outputs) = unbounded_channel();
        std::thread::spawn(move || serve(&received, &sender));
        Self { inputs, outputs }
    }

    pub fn ask(&self, input: Input) {
        _ = self.inputs.send(input);
    }

    /// Waits for the next result. If the thread has ended, this waits forever. It is safe to cancel.
    pub async fn results(&mut self) -> Output {
        match self.outputs.recv().await {
            Some(output) => output,
            None => std::future::pending().await,
        }
    }
}
