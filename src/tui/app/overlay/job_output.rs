//! The overlay that shows a background job's output, and lets the user stop that job.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::interface::{Context, Overlay};
use crate::protocol::{Action, Command, JobsCommand, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::Pager;
use crate::tui::typing::printable;

const STOP_KEY: char = 'x';

pub struct JobOutput {
    pager: Pager,
    /// The request to send when the user wants to stop the job. The server then asks for confirmation.
    stop: Option<Request>,
}

impl JobOutput {
    /// Creates the overlay. `request` is the request that the server answered with `output`.
    pub fn new(output: String, request: &Request) -> Self {
        let stop = match request {
            Request::To(target, Action::Command(Command::Jobs(JobsCommand::Output(job)))) => {
                let stop = Command::Jobs(JobsCommand::Stop(job.clone()));
                Some(Request::To(target.clone(), stop.into()))
            }
            _ => None,
        };
        let pager = Pager::job_output(output).with_key_hint(format!("{STOP_KEY} stops the job"));
        Self { pager, stop }
    }
}

impl Overlay for JobOutput {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        if matches!(event, Event::Key(key) if printable(*key) == Some(STOP_KEY))
            && let Some(stop) = self.stop.take()
        {
            return vec![Effect::CloseOverlay, Effect::Dispatch(stop)];
        }
        Overlay::input(&mut self.pager, event, context)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, hint: Option<&str>, context: Context) -> Option<Position> {
        Overlay::draw(&mut self.pager, area, buffer, hint, context)
    }
}
