//! `friday pick`

use std::path::PathBuf;

use anyhow::Result;

use super::lookup;
use super::output::ExitStatus;
use crate::config::Config;
use crate::model::Paths;
use crate::tui;

#[derive(clap::Args)]
pub struct Args {
    /// The text to start the filter with
    query: Option<String>,

    /// List only the folders directly inside DIR
    #[arg(long = "in", value_name = "DIR")]
    within: Option<PathBuf>,
}

pub async fn run(paths: Paths, args: Args) -> Result<ExitStatus> {
    let config = Config::load(&paths)?;
    let keymap = config.keys.clone();
    let source = move |_| {
        let scope = lookup::scope(&paths, &config, args.within.as_deref())?;
        Ok((scope, None))
    };
    let Some(project) = tui::pick(source, &args.query.unwrap_or_default(), &keymap).await? else {
        return Ok(ExitStatus::Failed);
    };
    lookup::print_path(&project)?;
    Ok(ExitStatus::Done)
}
