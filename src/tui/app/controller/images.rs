//! Attaches the images that the user drops or pastes. For a conversation on another machine, it uploads them too.
//!
//! This is the only code that sends a local file to a host. Only the user's own paste may lead here.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::App;
use super::place::{HostPlace, Place};
use crate::model::{ConversationId, IMAGE_LIMIT, MAX_ATTACHMENTS};
use crate::protocol::{Action, PastedImage, Request};
use crate::tui::terminal::clipboard;

impl App {
    /// Handles a paste into the draft on screen.
    pub(super) fn paste(&mut self, text: &str) {
        let files = self.workspace.composer_mut().paste(text);
        if !files.is_empty()
            && let Some(paths) = self.paths_for_agent(self.workspace.current(), files)
        {
            self.workspace.composer_mut().attach(&paths);
        }
    }

    /// Attaches dropped images to the answer that the user is typing in the overview.
    pub(super) fn attach_in_overview(&mut self, conversation: ConversationId, files: Vec<PathBuf>) {
        if let Some(paths) = self.paths_for_agent(Some(conversation), files)
            && let Some(pane) = self.overlays.previewed_pane()
        {
            let composer = pane.composer_mut();
            let was_empty = composer.editor().is_empty();
            composer.attach(&paths);
            composer.after_edit(was_empty);
        }
    }

    pub(super) async fn paste_from_clipboard(&mut self, conversation: ConversationId) {
        match self.save_clipboard_image(conversation).await {
            Ok(paths) => self.workspace.composer_mut().attach(&paths),
            Err(error) => self.hints.show(error.to_string()),
        }
        self.workspace.machines_mut().save_drafts_soon();
    }

    async fn save_clipboard_image(&mut self, conversation: ConversationId) -> Result<Vec<PathBuf>> {
        let image = clipboard::read_image().await?;
        match self.place_of(conversation)? {
            Place::Here { .. } => Ok(vec![image.save_in(&self.setup.paths.pasted_images(conversation))?]),
            Place::Host(place) => {
                let image =
                    PastedImage::new(&image.bytes).map_err(|why| anyhow!("The image is not attached. {why}"))?;
                self.upload(conversation, &place, vec![image])
            }
        }
    }

    /// Returns the paths at which the conversation's agent will find the dropped files. If the files cannot be
    /// attached, tells the user why, and returns `None`.
    fn paths_for_agent(&mut self, conversation: Option<ConversationId>, files: Vec<PathBuf>) -> Option<Vec<PathBuf>> {
        let paths = match conversation {
            _ if self.setup.links.is_empty() => Ok(files),
            Some(conversation) => self.upload_if_remote(conversation, files),
            None => Err(anyhow!("The image is not attached. Drop it again when a tab is open.")),
        };
        paths.inspect_err(|error| self.hints.show(error.to_string())).ok()
    }

    fn upload_if_remote(&mut self, conversation: ConversationId, files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let Place::Host(place) = self.place_of(conversation)? else {
            return Ok(files);
        };
        ensure!(
            files.len() <= MAX_ATTACHMENTS,
            "Nothing is attached. A prompt can have only {MAX_ATTACHMENTS} attachments."
        );
        let mut images = Vec::new();
        for file in &files {
            let name = file.file_name().unwrap_or_default().display();
            images.push(read(file).map_err(|why| anyhow!("Cannot attach {name}. {why}"))?);
        }
        self.upload(conversation, &place, images)
    }

    /// Starts to upload the images, and returns the paths that they will have on the host. The server saves the images
    /// before it accepts a later prompt, so the user does not have to wait.
    fn upload(
        &mut self,
        conversation: ConversationId,
        place: &HostPlace,
        images: Vec<PastedImage>,
    ) -> Result<Vec<PathBuf>> {
        let host = place.link.host();
        let info = place.link.info();
        let info = info.with_context(|| format!("The image is not attached, because {host} is not connected yet."))?;
        let dir = info.paths.pasted_images(place.conversation);
        let mut paths = Vec::new();
        for image in images {
            paths.push(dir.join(image.name()));
            let request = Request::to(conversation, Action::SaveImage(image));
            self.workspace.machines_mut().send(request);
        }
        Ok(paths)
    }
}

fn read(file: &Path) -> Result<PastedImage> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(IMAGE_LIMIT + 1).read_to_end(&mut bytes))
        .map_err(|error| anyhow!("Friday cannot read it ({error})."))?;
    PastedImage::new(&bytes)
}
