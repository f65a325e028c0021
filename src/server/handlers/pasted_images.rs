//! Saves the images that a terminal on another machine uploads.

use anyhow::{Result, anyhow};

use super::call::Call;
use crate::protocol::{PastedImage, Reply};
use crate::server::effects::handle::Server;
use crate::server::state::lanes::Lane;
use crate::util::files::{Durability, write_private};
use crate::util::process::off_thread;

/// Saves the image. Saving it a second time only replaces the file with an equal one.
pub async fn save(call: &Call<'_>, image: PastedImage) -> Result<Reply> {
    let _lock = call.server.enter(Lane::Images).await;
    let dir = call.server.paths().pasted_images(call.conversation()?);
    let write = move || {
        let bytes = image.decode()?;
        write_private(&dir.join(image.name()), &bytes, Durability::Synced)
    };
    off_thread(write).await?.map_err(|why| {
        anyhow!("The image could not be uploaded, so the agent will not get it. Attach it again.\n{why:#}")
    })?;
    Ok(Reply::default())
}

/// Waits until the images that have arrived so far are saved, because a prompt may mention them.
pub async fn wait_until_saved(server: &Server) {
    drop(server.enter(Lane::Images).await);
}
