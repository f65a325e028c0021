//! Reads a TOML settings file, and explains the mistakes in it. A missing file gives the default settings.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;

pub fn load<T: DeserializeOwned + Default>(file: &Path, limit_kib: u64) -> Result<T> {
    let name = file.display();
    // The path may be a link to a pipe, a device or a huge file, so check it before reading.
    let is_small_file = file
        .metadata()
        .ok()
        .is_none_or(|found| found.is_file() && found.len() <= limit_kib << 10);
    ensure!(
        is_small_file,
        "\"{name}\" must be a file of up to {limit_kib} KiB. Put long commands in a script."
    );
    match fs::read_to_string(file) {
        Ok(text) => parse(&text)
            .map_err(|problem| anyhow!("Bad setting in \"{name}\", {problem}\nCorrect that line or remove it.")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        Err(error) => bail!("Cannot read \"{name}\": {error}. It must be a readable UTF-8 file."),
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let index = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let line = text.lines().nth(index).unwrap_or_default();
        format!("line {}: {}\n    {line}", index + 1, in_plain_words(error.message()))
    })
}

/// Replaces the Rust type names in the parser's error message with words that a user understands.
fn in_plain_words(message: &str) -> String {
    const EXPECTED: [(&str, &str); 8] = [
        ("f64", "a number without quotes, such as 2.5"),
        ("i64", "a whole number without quotes"),
        ("a boolean", "true or false, without quotes"),
        ("a sequence", "a list in square brackets"),
        ("a string", "text in quotes"),
        ("path string", "a path in quotes"),
        ("a map", "a table that starts with its name in square brackets"),
        ("struct TelegramConfig", "a table that starts with [telegram]"),
    ];
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
    match EXPECTED.iter().find(|(name, _)| Some(*name) == expected) {
        Some((_, words)) => format!("expected {words}"),
        None => message.to_owned(),
    }
}
