//! `friday stop`

use crate::model::Paths;
use anyhow::Result;

use super::Status;
use super::say;
use crate::ipc;
use crate::ipc::Intent;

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
