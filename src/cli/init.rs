//! `friday init`

use anyhow::Result;

use super::output::{ExitStatus, print_line};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(shell: Shell) -> Result<ExitStatus> {
    let script = match shell {
        Shell::Bash => concat!(include_str!("init/fcd.sh"), include_str!("init/key.bash")),
        Shell::Zsh => concat!(include_str!("init/fcd.sh"), include_str!("init/key.zsh")),
        Shell::Fish => include_str!("init/fcd.fish"),
    };
    print_line(script.trim_end())?;
    Ok(ExitStatus::Done)
}
