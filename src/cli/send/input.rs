//! Reads the text to send from the arguments and standard input.

use std::fs::File;
use std::io;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::output::eprint_line;
use crate::protocol::{PROMPT_LIMIT, check_prompt_size, is_own_command};
use crate::util::quote;
use crate::util::text::as_typed;

pub fn read_text(words: &[String]) -> Result<String> {
    let text = match words {
        [only] if only == "-" => read_stdin()?,
        [words @ .., last] if last == "-" => {
            let text = words.join(" ");
            ensure!(
                !is_own_command(&text),
                "Friday's own commands do not read standard input. Remove the final -."
            );
            match read_stdin()? {
                data if data.trim().is_empty() => bail!("Standard input is empty, so nothing was sent."),
                data => quote::append(&text, &quote::fenced("", &data)),
            }
        }
        words => {
            let text = words.join(" ");
            if has_input() && !is_own_command(&text) {
                eprint_line("Standard input was not read. To send it too, end the command with -: friday send TEXT -");
            }
            text
        }
    };
    check_prompt_size(&text)?;
    Ok(text)
}

fn has_input() -> bool {
    let stdin = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    stdin
        .and_then(|stdin| stdin.metadata())
        .is_ok_and(|found| found.is_file() || found.file_type().is_fifo())
}

fn read_stdin() -> Result<String> {
    // This is enough to tell a prompt that is exactly at the limit, plus its line ending, from one that is over it.
    const MAX_BYTES: usize = PROMPT_LIMIT + 8;
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() == MAX_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    let text = String::from_utf8(bytes)
        .ok()
        .context("Standard input is not UTF-8 text. Convert it first.")?;
    Ok(as_typed(&text))
}
