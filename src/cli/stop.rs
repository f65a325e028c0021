//! `friday stop`

use anyhow::{Result, bail};

use super::output::{ExitStatus, print_line};
use crate::client::contact;
use crate::model::Paths;
use crate::protocol::wire::Intent;

#[derive(clap::Args)]
pub struct Args {
    /// Stop even if that loses text that could not be stored
    #[arg(long)]
    yes: bool,
}

pub async fn run(paths: &Paths, args: Args) -> Result<ExitStatus> {
    // A core of another version cannot say, and has to be stoppable all the same.
    if !args.yes
        && let Some(core) = contact(paths, Intent::Peek).await?
        && let Ok(Some(snapshot)) = core.snapshot().await
        && let Some(trouble) = snapshot.health.store_trouble
    {
        bail!(
            "{trouble}\nStopping now loses what was said since. /export can save a conversation elsewhere. To stop anyway, add --yes."
        );
    }
    match contact(paths, Intent::Stop).await? {
        Some(core) => {
            core.ended().await;
            print_line("Stopped.")?;
        }
        None => print_line("Friday is not running.")?,
    }
    Ok(ExitStatus::Done)
}
