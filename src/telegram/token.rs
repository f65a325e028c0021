//! The bot's token. The type implements neither `Debug` nor `Display`, so that the token cannot be printed by accident.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, bail};

use crate::model::{Paths, TOKEN_VARIABLE};
use crate::util::files::{Durability, write_private};
use crate::util::text::unquote;

#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    pub fn parse(text: &str) -> Result<Self> {
        let text = unquote(text.trim_start_matches('\u{feff}'));
        let in_secret = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        match text.split_once(':') {
            Some((bot, secret))
                if bot.parse::<u64>().is_ok() && !secret.is_empty() && secret.chars().all(in_secret) =>
            {
                Ok(Self(text.to_owned()))
            }
            _ => bail!("That is not a bot token. @BotFather gives one that looks like 123456:ABC-def…"),
        }
    }

    /// Loads the token from the environment or, if it is not set there, from the file that `friday telegram setup`
    /// wrote.
    pub fn load(paths: &Paths) -> Result<Option<Self>> {
        match std::env::var(TOKEN_VARIABLE)
            .ok()
            .filter(|text| !text.trim().is_empty())
        {
            Some(text) => Self::parse(&text).context(TOKEN_VARIABLE).map(Some),
            None => Self::stored(paths),
        }
    }

    pub fn stored(paths: &Paths) -> Result<Option<Self>> {
        let advice = || {
            format!(
                "Cannot use \"{}\"; run `friday telegram setup` again",
                paths.token().display()
            )
        };
        match fs::read_to_string(paths.token()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Self::parse(&read.with_context(advice)?).with_context(advice).map(Some),
        }
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        write_private(&paths.token(), format!("{}\n", self.0).as_bytes(), Durability::Synced)
    }

    /// Returns the bot's id, which is the public part of the token.
    pub fn bot(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    pub(super) fn secret(&self) -> &str {
        &self.0
    }

    pub(super) fn redact(&self, text: &str) -> String {
        text.replace(&self.0[self.bot().len() + 1..], "…")
    }
}
