//! `friday pick`

use crate::model::Paths;
use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use super::here;
use crate::config::Config;
use crate::tui;

#[derive(clap::Args)]
pub struct Args {
    /// What to start the filter with
    query: Option<String>,

    /// List only this folder's children
    #[arg(long = "in", value_name = "DIR")]
    within: Option<PathBuf>,
}

pub async fn run(paths: Paths, args: Args) -> Result<Status> {
    let config = Config::load(&paths)?;
    let (keymap, home) = (config.keys.clone(), paths.home.clone());
    let source = move || {
        let scope = here::scope(&paths, &config, args.within.as_deref())?;
        Ok((scope, None))
    };
    match tui::pick(source, &args.query.unwrap_or_default(), &keymap, home).await? {
        Some(project) => here::print_path(&project).map(|()| Status::Done).map_err(Into::into),
        None => Ok(Status::Failed),
    }
}
