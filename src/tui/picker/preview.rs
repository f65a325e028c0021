//! The preview beside the picker's list. Each is read on a thread of its own, so one that hangs holds up no other.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::text::Span;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::paths::abbreviate;
use crate::project::trust::Grant;
use crate::project::{Folder, Preview};
use crate::text::count;
use crate::tui::rich::{Row, fit};
use crate::tui::{theme, view};

const MOST_READERS: usize = 8;
const MOST_CHANGES: usize = 6;

pub struct Previews {
    shown: Option<(PathBuf, Preview)>,
    wanted: Option<PathBuf>,
    reading: HashSet<PathBuf>,
    sender: UnboundedSender<(PathBuf, Preview)>,
    read: UnboundedReceiver<(PathBuf, Preview)>,
}

impl Previews {
    pub fn new() -> Self {
        let (sender, read) = unbounded_channel();
        Self { shown: None, wanted: None, reading: HashSet::new(), sender, read }
    }

    /// Waits for a preview to be read. Safe to cancel.
    pub async fn progress(&mut self) {
        if let Some((path, preview)) = self.read.recv().await {
            self.reading.remove(&path);
            if self.wanted.as_ref() == Some(&path) {
                self.shown = Some((path, preview));
            }
        }
    }

    /// What is known of `folder` by now. The rest is sent for.
    pub fn rows(&mut self, folder: &Folder, home: &Path, grants: &Arc<[Grant]>, width: u16) -> Vec<Row> {
        let path = self.wanted.insert(folder.path()).clone();
        let mut rows = view::paragraph(&crate::text::one_line(&abbreviate(&path, home)), theme::STRONG, width);
        match self.shown.as_ref().filter(|(shown, _)| *shown == path) {
            Some((_, preview)) => rows.extend(describe(preview, width)),
            None if self.reading.len() < MOST_READERS && self.reading.insert(path.clone()) => {
                let (sender, was_used) = (self.sender.clone(), folder.usage.is_some());
                let (home, grants) = (home.to_owned(), grants.clone());
                std::thread::spawn(move || {
                    _ = sender.send((path.clone(), Preview::of(&path, was_used, &home, &grants)))
                });
            }
            None => {}
        }
        rows
    }
}

fn describe(Preview { branch, last_commit, changes, rules }: &Preview, width: u16) -> Vec<Row> {
    let line = |text: &str, style| view::line(text, style, width);
    let mut rows: Vec<_> = branch
        .iter()
        .map(|branch| fit(&[Span::styled("on ", theme::FAINT), Span::styled(branch, theme::ACCENT)], width.into()))
        .collect();
    rows.extend(last_commit.iter().flat_map(|commit| view::paragraph(commit, theme::PLAIN, width)));
    rows.extend(changes.iter().take(MOST_CHANGES).map(|change| line(change, theme::WARNING)));
    if changes.len() > MOST_CHANGES {
        rows.push(line(&format!("… {}", count(changes.len() - MOST_CHANGES, "more change")), theme::FAINT));
    }
    if let Some((name, text)) = rules {
        rows.extend([Row::default(), line(name, theme::FAINT)]);
        rows.extend(view::paragraph(text, theme::PLAIN, width));
    }
    rows
}
