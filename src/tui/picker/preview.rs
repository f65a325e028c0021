//! The preview beside the picker's list. Each is read on a thread of its own, so one that hangs holds up no other.

use crate::model::Grant;
use crate::util::files::abbreviate;
use crate::util::text::one_line;
use crate::util::text::pluralize;
use std::collections::HashSet;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::text::Span;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::mpsc::unbounded_channel;

use crate::project::Folder;
use crate::project::Preview;
use crate::tui::rich::Row;
use crate::tui::rich::fit;
use crate::tui::theme;
use crate::tui::view;

const MAX_READERS: usize = 8;
const MAX_CHANGES: usize = 6;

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
        let mut rows = view::paragraph(&one_line(&abbreviate(&path, home)), theme::STRONG, width);
        match self.shown.as_ref().filter(|(shown, _)| *shown == path) {
            Some((_, preview)) => rows.extend(describe(preview, width)),
            None if self.reading.len() < MAX_READERS && self.reading.insert(path.clone()) => {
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
    rows.extend(changes.iter().take(MAX_CHANGES).map(|change| line(change, theme::WARNING)));
    if changes.len() > MAX_CHANGES {
        rows.push(line(&format!("… {}", pluralize(changes.len() - MAX_CHANGES, "more change")), theme::FAINT));
    }
    if let Some((name, text)) = rules {
        rows.extend([Row::default(), line(name, theme::FAINT)]);
        rows.extend(view::paragraph(text, theme::PLAIN, width));
    }
    rows
}
