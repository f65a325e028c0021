//! A thread that answers queries.

use std::sync::mpsc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// Dropping it closes both channels, which is the thread's sign to end.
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

    /// Safe to cancel.
    pub async fn results(&mut self) -> Output {
        match self.outputs.recv().await {
            Some(output) => output,
            None => std::future::pending().await,
        }
    }
}
