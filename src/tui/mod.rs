//! The terminal UI. It owns its view and its drafts; every rule lives in the core.

mod app;
mod attention;
mod completion;
mod decision;
mod editor;
mod errand;
pub mod files;
mod keyboard;
mod layouts;
mod link;
mod menu;
mod pager;
mod paint;
mod pane;
mod picker;
pub mod rich;
mod screen;
mod selection;
mod theme;
pub mod transcript;
mod view;
mod worker;

use crate::config::Keymap;
use crate::model::Paths;
use crate::model::Project;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use tokio::time::Instant;
use tokio::time::sleep_until;
use tokio::time::timeout;

use self::app::App;
use self::link::Link;
use self::link::News;
use self::picker::Picker;
pub use self::picker::Source;
use self::picker::Step;
use self::screen::Screen;
use crate::config::Config;
use crate::ipc::Starter;

const FRAME: Duration = Duration::from_millis(16);
/// For the core to store the drafts when the terminal leaves.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// What to print once the screen is restored.
pub struct Parting {
    pub reason: Result<Option<String>>,
    /// Text that the user typed and the core never took.
    pub unsaved: Vec<String>,
}

pub async fn run(paths: Paths, config: Config, starter: Starter, project: Option<Project>) -> Result<Parting> {
    let mut screen = Screen::enter()?;
    let mut link = Link::new(starter);
    let mut app = App::new(paths, config, project);
    let reason = interact(&mut screen, &mut link, &mut app).await;
    drop(screen);

    app.save_drafts_for_good();
    _ = timeout(LAST_WORDS, async {
        while link.is_up() && !app.requests.unsaved().is_empty() {
            link.flush(&mut app.requests);
            let Ok(news) = link.news().await else { break };
            app.hear(news);
        }
    })
    .await;
    Ok(Parting { reason, unsaved: app.unsaved() })
}

async fn interact(screen: &mut Screen, link: &mut Link, app: &mut App) -> Result<Option<String>> {
    // A key is drawn at once; news from the core waits for the next frame.
    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    loop {
        link.flush(&mut app.requests);
        if let Some(errand) = app.errands.pop_front() {
            // Lets the requests reach the core before this thread is lent away.
            tokio::task::yield_now().await;
            errand::run(errand, screen, app).await?;
            app.carry_on();
            due = Some(Instant::now());
            continue;
        }
        if let Some(reason) = app.leaving.take() {
            return Ok(reason);
        }
        let draw_at = due.map(|due| app.hold_frame_until().map_or(due, |until| due.max(until)));
        if draw_at.is_some_and(|at| at <= Instant::now()) {
            screen.draw(|buffer| view::draw(app, buffer))?;
            screen.set_title(attention::title(app.tab(), &app.tabs))?;
            (drawn, due) = (Instant::now(), None);
            continue;
        }
        let wake_at = draw_at.into_iter().chain(app.deadline()).min();
        tokio::select! {
            biased;
            input = screen.input() => {
                let Some(input) = input else { return Ok(None) };
                app.input(input);
                due = Some(Instant::now());
            }
            () = app.background() => due = Some(Instant::now()),
            () = rich::highlight::progress() => due = due.or(Some(drawn + FRAME)),
            news = link.news() => {
                let mut next = Some(news);
                let mut is_streaming = true;
                while let Some(news) = next.take().transpose()? {
                    is_streaming &= matches!(&news, News::Event(event) if event.is_streamed());
                    app.hear(news);
                    next = (app.leaving.is_none() && drawn.elapsed() < FRAME).then(|| link.news().now_or_never()).flatten();
                }
                let at = if is_streaming { drawn + FRAME } else { Instant::now() };
                due = Some(due.map_or(at, |due| due.min(at)));
            }
            () = sleep_until(wake_at.unwrap_or(drawn)), if wake_at.is_some() => {
                app.tick();
                due.get_or_insert(Instant::now());
            }
        }
    }
}

/// The picker alone. `None` when the user chose nothing.
pub async fn pick(source: impl Source, query: &str, keymap: &Keymap, home: PathBuf) -> Result<Option<Project>> {
    let mut screen = Screen::enter()?;
    let mut picker = Picker::open(source, query, home);
    // Keys wait here while an earlier one waits for the list.
    let mut held = VecDeque::new();
    loop {
        if held.is_empty() || picker.is_accepting() {
            screen.draw(|buffer| picker.draw(buffer.area, buffer, &[], ""))?;
        }
        let step = match held.pop_front_if(|_| !picker.is_accepting()) {
            Some(input) => picker.input(&input, keymap),
            None => tokio::select! {
                input = screen.input() => match input {
                    Some(input) if !picker.is_abandoned_by(&input, keymap) => {
                        held.push_back(input);
                        continue;
                    }
                    _ => Step::Close,
                },
                step = picker.progress() => step,
            },
        };
        match step {
            Step::Stay => {}
            Step::Close => return Ok(None),
            Step::Choose(project) => return Ok(Some(project)),
        }
    }
}
