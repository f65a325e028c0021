//! Parses the proxy's arguments, and runs the step that they name.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

use super::{login, relay};
use crate::cli::output::{ExitStatus, print_line};
use crate::model::Paths;
use crate::protocol::{PROXY_GREETING, wire};
use crate::util::process::own_program;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Args {
    /// Serve another machine's Friday on standard input and output
    #[arg(long)]
    stdio: bool,
    /// Continue `--stdio`, in the environment of the login shell
    #[arg(long)]
    relay: bool,
    /// Run Friday with the remaining arguments, in the environment of the login shell
    #[arg(long, num_args = 0.., allow_hyphen_values = true)]
    run: Option<Vec<OsString>>,
}

impl Args {
    /// Returns true for a plain `friday proxy`, which a user types to open a project with that name.
    pub fn is_empty(&self) -> bool {
        !self.stdio && !self.relay && self.run.is_none()
    }
}

pub async fn run(paths: Paths, args: Args) -> Result<ExitStatus> {
    if args.relay {
        return relay::run(paths).await;
    }
    if args.stdio {
        // Greet first, so that the client's answer travels while the login shell starts.
        print_line(&format!("\n{PROXY_GREETING}{}", wire::version()))?;
    }
    let program = own_program()?;
    let error = Command::new(&program)
        .args(args.run.unwrap_or_else(|| vec!["proxy".into(), "--relay".into()]))
        .envs(login::environment(&paths.home).await)
        .exec();
    Err(error).with_context(|| format!("Cannot run \"{}\"", program.display()))
}
