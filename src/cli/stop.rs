//! `friday stop`

use anyhow::Result;

use super::{Status, say};
use crate::ipc::{self, Intent};
use crate::paths::Paths;

pub async fn run(paths: &Paths) -> Result<Status> {
    match ipc::knock(paths, Intent::Stop).await? {
        Some(core) => {
            core.ended().await;
            say("Stopped.")?;
        }
        None => say("Friday is not running.")?,
    }
    Ok(Status::Done)
}
