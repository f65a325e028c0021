//! `friday completions` and `friday man`, which are generated from the definition of the command line.

use std::io;
use std::io::Write;

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;

use super::output::ExitStatus;
use crate::protocol::help_text;

pub fn completions(mut command: clap::Command, shell: Shell) -> Result<ExitStatus> {
    // Write the script to a buffer first, because `clap_complete` panics if it writes to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "friday", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitStatus::Done)
}

/// Prints a single man page, which includes the options of every subcommand.
pub fn man(command: clap::Command) -> Result<ExitStatus> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut command = command.disable_help_subcommand(true);
    let mut page = Vec::new();
    command.build();
    let main = Man::new(command.clone());
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_options_section(&mut page)?;
    let literal = |title: &str, text: &str| {
        let lines: String = text
            .lines()
            .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")))
            .collect();
        format!(".SH \"{title}\"\n.nf\n{lines}.fi\n")
    };
    for subcommand in command.get_subcommands_mut() {
        let title = format!("FRIDAY {}", subcommand.get_name().to_uppercase());
        page.extend(literal(&title, &subcommand.render_help().to_string()).bytes());
    }
    page.extend(literal("SLASH COMMANDS", &help_text()).bytes());
    page.extend(literal("EXAMPLES", examples.trim_start_matches("Examples:\n")).bytes());
    io::stdout().write_all(&page)?;
    Ok(ExitStatus::Done)
}
