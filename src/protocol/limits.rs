//! The limits on the prompts that the server accepts.

use anyhow::{Result, ensure};

pub const PROMPT_LIMIT: usize = 1 << 20;
pub const QUEUE_LIMIT: usize = 100;

pub fn check_prompt_size(prompt: &str) -> Result<()> {
    ensure!(
        prompt.len() <= PROMPT_LIMIT,
        "The prompt is over the limit of 1 MiB. Put the text in a file, and mention that file in the prompt."
    );
    Ok(())
}
