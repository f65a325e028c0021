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
                "Friday's own commands do not read standard input. Remove the dash (-) at the end of the command."
            );
            match read_stdin()? {
                data if data.trim().is_empty() => bail!("Standard input is empty, so nothing was sent."),
                data => quote::append(&text, &quote::fenced("", &data)),
            }
        }
        words => {
            let text = words.join(" ");
            if has_input() && !is_own_command(&text) {
                eprint_line(
                    "Friday ignored standard input. To include it, end the command with a dash: `friday send TEXT -`",
                );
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
    // The maximum number of bytes to read. The extra bytes leave room for a final line ending, so that a prompt of
    // exactly the maximum size can be distinguished from a prompt that is too long.
    const MAX_BYTES: usize = PROMPT_LIMIT + 8;
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() == MAX_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    let text = String::from_utf8(bytes)
        .ok()
        .context("Standard input is not UTF-8 text. Convert the input to UTF-8, and try again.")?;
    Ok(as_typed(&text))
}
