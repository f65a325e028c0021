//! `friday stop`

use anyhow::{Result, bail};

use super::output::{ExitStatus, print_line};
use crate::client::contact;
use crate::model::Paths;
use crate::protocol::wire::Intent;

#[derive(clap::Args)]
pub struct Args {
    /// Stop even if some text could not be saved to disk. That text is then lost
    #[arg(long)]
    yes: bool,
}

pub async fn run(paths: &Paths, args: Args) -> Result<ExitStatus> {
    // A server of another version cannot send a snapshot of its state. Ignore that error, so that such a server can
    // still be stopped.
    if !args.yes
        && let Some(server) = contact(paths, Intent::Peek).await?
        && let Ok(Some(snapshot)) = server.snapshot().await
        && let Some(trouble) = snapshot.health.store_trouble
    {
        bail!(
            "{trouble}\nStopping now loses the text that has not been saved. Run /export to save a conversation \
             to another disk. To stop anyway, add --yes."
        );
    }
    match contact(paths, Intent::Stop).await? {
        Some(server) => {
            server.ended().await;
            print_line("Stopped.")?;
        }
        None => print_line("Friday is not running.")?,
    }
    Ok(ExitStatus::Done)
}
