//! `friday find`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::lookup;
use super::output::{ExitStatus, eprint_line, print_json, print_line};
use crate::config::Config;
use crate::model::{NamedMachine, Paths};
use crate::project;
use crate::project::Found;

#[derive(clap::Args)]
pub struct Args {
    /// A project's name, part of it, or a path
    query: String,

    /// Search only the folders directly inside DIR
    #[arg(long = "in", value_name = "DIR")]
    within: Option<PathBuf>,

    /// Print JSON with one of the keys "match", "candidates" or "error"
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, args: Args) -> Result<ExitStatus> {
    let (error, status) = match find(paths, &args) {
        Ok(Ok(Found::Match(project))) => {
            if args.json {
                print_json(&json!({ "match": project.shown }))
            } else {
                lookup::print_path(&project)
            }?;
            return Ok(ExitStatus::Done);
        }
        Ok(Ok(Found::Candidates(candidates))) => {
            if args.json {
                let paths: Vec<_> = candidates
                    .iter()
                    .map(|candidate| candidate.path.to_string_lossy())
                    .collect();
                print_json(&json!({ "candidates": paths }))?;
            } else {
                print_line(&project::list_candidates(&candidates))?;
            }
            return Ok(ExitStatus::Candidates);
        }
        Ok(Err(failure)) => failure,
        Err(error) => (format!("{error:#}"), ExitStatus::Failed),
    };
    if args.json {
        print_json(&json!({ "error": error }))?;
    } else {
        eprint_line(&error);
    }
    Ok(status)
}

/// Searches this machine. If nothing matches, the inner error has the message and the exit status.
fn find(paths: &Paths, args: &Args) -> Result<Result<Found, (String, ExitStatus)>> {
    let config = Config::load(paths)?;
    let query = match NamedMachine::split(&args.query, &config.hosts) {
        (NamedMachine::Local, rest) => rest,
        _ => &args.query,
    };
    let found = project::find(&lookup::scope(paths, &config, args.within.as_deref())?, query);
    Ok(found.map_err(|error| (lookup::explain(&error, query, &config), lookup::status_of(&error))))
}
