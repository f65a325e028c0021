//! A thread that answers queries.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// The handle of a worker thread. Dropping it closes both channels, which tells the thread to end.
pub struct Worker<Input, Output> {
    inputs: UnboundedSender<Input>,
    outputs: UnboundedReceiver<Output>,
}

impl<Input: Send + 'static, Output: Send + 'static> Worker<Input, Output> {
    pub fn start(serve: impl FnOnce(&mut UnboundedReceiver<Input>, &UnboundedSender<Output>) + Send + 'static) -> Self {
        let (inputs, mut received) = unbounded_channel();
        let (sender, outputs) = unbounded_channel();
        std::thread::spawn(move || serve(&mut received, &sender));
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

/// Takes all inputs that are waiting, and returns the last one.
pub fn newest<Input>(inputs: &mut UnboundedReceiver<Input>) -> Option<Input> {
    std::iter::from_fn(|| inputs.try_recv().ok()).last()
}
