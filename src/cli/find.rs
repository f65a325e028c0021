//! `friday find`

use crate::model::Paths;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Status;
use super::here;
use super::remark;
use super::say;
use super::say_json;
use crate::config::Config;
use crate::project;
use crate::project::Found;

#[derive(clap::Args)]
pub struct Args {
    /// A project's name, part of it, or a path
    query: String,

    /// Search only this folder's children
    #[arg(long = "in", value_name = "DIR")]
    within: Option<PathBuf>,

    /// Print {"match"}, {"candidates"} or {"error"}
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, args: Args) -> Result<Status> {
    let scope = Config::load(paths).and_then(|config| here::scope(paths, &config, args.within.as_deref()));
    let (error, status) = match scope.map(|scope| project::find(&scope, &args.query)) {
        Ok(Ok(Found::Match(project))) => {
            if args.json { say_json(&json!({ "match": project.shown })) } else { here::print_path(&project) }?;
            return Ok(Status::Done);
        }
        Ok(Ok(Found::Candidates(candidates))) => {
            if args.json {
                let paths: Vec<_> = candidates.iter().map(|candidate| candidate.path.to_string_lossy()).collect();
                say_json(&json!({ "candidates": paths }))?;
            } else {
                say(&project::list_candidates(&candidates))?;
            }
            return Ok(Status::Candidates);
        }
        Ok(Err(error)) => (error.to_string(), here::status_of(&error)),
        Err(error) => (format!("{error:#}"), Status::Failed),
    };
    if args.json {
        say_json(&json!({ "error": error }))?;
    } else {
        remark(&error);
    }
    Ok(status)
}
