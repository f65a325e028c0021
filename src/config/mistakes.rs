//! Explains a mistake in a settings file in plain words. The TOML parser's own messages name Rust types and rules of
//! its grammar, which most users do not know.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, Error};

const CURLY_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '‚', '«', '»'];
const LIST_ADVICE: &str = "write a list in square brackets, with commas between the items, and each text in quotes";

/// A mistake in a file that is valid TOML, and whose settings have the right types.
pub struct Mistake {
    offset: usize,
    text: String,
}

impl Mistake {
    pub fn at<T>(place: &Spanned<T>, text: impl Into<String>) -> Self {
        Self {
            offset: place.span().start,
            text: text.into(),
        }
    }

    /// Describes the mistake as [`explain`] does. `text` is the content of the file.
    pub fn describe(&self, text: &str) -> String {
        Place::at(text, self.offset).describe(&self.text)
    }
}

/// Returns the number of the line that caused `error`, the mistake in it, and the line itself. `T` is the type that
/// `text` should have been read as.
pub fn explain<T: DeserializeOwned>(text: &str, error: &Error) -> String {
    let place = Place::at(text, error.span().map_or(0, |span| span.start));
    let mistake = if DeTable::parse(text).is_err() {
        place.syntax_mistake::<T>(error.message())
    } else {
        place.wrong_table::<T>(error.message())
    };
    place.describe(&mistake.unwrap_or_else(|| in_plain_words(error.message())))
}

/// A line, split at its straight quotes and at its comment.
struct Parts<'a> {
    without_comment: &'a str,
    /// The characters that are neither in quotes nor in the comment.
    unquoted: String,
    /// The text after an opening quote that is never closed.
    unclosed: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(line: &'a str) -> Self {
        let mut parts = Self {
            without_comment: line,
            unquoted: String::new(),
            unclosed: None,
        };
        let mut quote = None;
        let mut characters = line.char_indices();
        while let Some((index, character)) = characters.next() {
            match (quote, character) {
                (Some('"'), '\\') => _ = characters.next(),
                (Some(open), _) if open == character => {
                    quote = None;
                    parts.unclosed = None;
                }
                (Some(_), _) => {}
                (None, '"' | '\'') => {
                    quote = Some(character);
                    parts.unclosed = Some(&line[index + 1..]);
                }
                (None, '#') => {
                    parts.without_comment = &line[..index];
                    break;
                }
                (None, _) => parts.unquoted.push(character),
            }
        }
        parts
    }

    /// Returns true if a curly quote is used where TOML needs a straight quote. Curly quotes are allowed inside a
    /// string.
    fn has_misplaced_curly_quote(&self) -> bool {
        let is_closed_by_curly_quote = |text: &str| {
            text.matches(CURLY_QUOTES).count() % 2 == 1
                && text.trim_end_matches([' ', ',', ']']).ends_with(CURLY_QUOTES)
        };
        let unclosed = self.unclosed.and_then(|text| text.split(" #").next());
        self.unquoted.contains(CURLY_QUOTES) || unclosed.is_some_and(is_closed_by_curly_quote)
    }
}

/// The line that has the mistake.
struct Place<'a> {
    number: usize,
    line: &'a str,
    /// The heading that the line is under, such as `[keys]`.
    table: Option<&'a str>,
    /// True if the line continues a list that began on an earlier line.
    is_in_list: bool,
    /// True if the line may contain the value of an agent's environment variable. Error messages must never quote such
    /// a line.
    may_be_secret: bool,
}

impl<'a> Place<'a> {
    fn at(text: &'a str, offset: usize) -> Self {
        let index = text[..text.floor_char_boundary(offset)].matches('\n').count();
        let line = text.lines().nth(index).unwrap_or_default();
        let before = || text.lines().take(index).map(str::trim);
        let table = before().filter(|line| line.starts_with('[')).last();
        let earlier: String = before().map(|line| Parts::of(line).unquoted).collect();

        // These checks accept inexact matches on purpose, because the heading or the key may be misspelled.
        let is_about_agents = match table {
            Some(table) => table.contains("agent") || table.contains("env"),
            None => before().any(|line| line.starts_with("agents")),
        };
        let start = line.trim_start();
        let sets_variables =
            start.trim_start_matches('[').starts_with("agents") || start.starts_with("env") || start.contains(".env.");
        let is_only_heading = start.starts_with("[agents.") && !start.contains('=');
        let is_harmless = start.starts_with("base =") && !start.contains("env") || is_only_heading;
        Self {
            number: index + 1,
            line,
            table,
            is_in_list: earlier.matches('[').count() > earlier.matches(']').count(),
            may_be_secret: (is_about_agents || sets_variables) && !is_harmless,
        }
    }

    fn describe(&self, mistake: &str) -> String {
        let Self { number, line, .. } = self;
        if self.may_be_secret {
            format!("line {number}: {mistake}\n    (The line is not shown, because it may contain a secret.)")
        } else {
            format!("line {number}: {mistake}\n    {line}")
        }
    }

    /// Explains why the line is not valid TOML, if the mistake is a common one. `message` is the parser's message.
    fn syntax_mistake<T: DeserializeOwned>(&self, message: &str) -> Option<String> {
        let parts = Parts::of(self.line.trim_start_matches('\u{feff}'));
        let line = parts.without_comment.trim_matches([' ', '\t']);
        if message.contains("duplicate key") {
            return Some("this is set twice. Keep only one of the two.".to_owned());
        }
        if line.starts_with("//") || line.starts_with(';') {
            return Some("a comment starts with #".to_owned());
        }
        if message.contains("escape") {
            return Some(
                "a backslash has a special meaning in double quotes. Write it twice, or use single quotes: '…'"
                    .to_owned(),
            );
        }
        if parts.has_misplaced_curly_quote() {
            return Some("curly quotes do not work here. Replace them with straight quotes: \"…\"".to_owned());
        }
        if let Some(odd) = line.chars().find(|c| is_invisible(*c)) {
            let code = u32::from(odd);
            return Some(format!(
                "this line has an invisible character (U+{code:04X}). Type the line again."
            ));
        }
        if self.is_in_list {
            return Some(LIST_ADVICE.to_owned());
        }
        if line.starts_with('[') {
            return Some("a heading is a name in square brackets, on a line of its own".to_owned());
        }
        // A line that starts with a quote or a bracket is probably part of a list that began on an earlier line.
        if line.is_empty() || line.starts_with(['"', '\'', ']']) {
            return None;
        }
        match line.split_once('=') {
            Some((name, value)) if !name.trim().contains([':', ' ']) => {
                self.value_mistake::<T>(name.trim(), value.trim())
            }
            _ => Some("write each setting as NAME = VALUE".to_owned()),
        }
    }

    fn value_mistake<T: DeserializeOwned>(&self, name: &str, value: &str) -> Option<String> {
        match value.chars().next() {
            None => Some(format!("{name} has no value")),
            Some('[') => Some(LIST_ADVICE.to_owned()),
            Some('{') => None,
            Some(quote @ ('"' | '\'')) if Parts::of(value).unclosed.is_some() => {
                Some(format!("the closing quote ({quote}) is missing"))
            }
            Some('"' | '\'') => Some(
                "there is more text after the closing quote. If the value contains double quotes, put it in single quotes: '…'"
                    .to_owned(),
            ),
            Some(_) if self.may_be_secret => Some("text must be in quotes".to_owned()),
            Some(_) => Some(self.unquoted_value::<T>(name, value)),
        }
    }

    /// Explains the mistake in a value that is not a quoted string, a number or a boolean. The right advice depends on
    /// the setting's type, so this function checks whether the value would be valid in quotes.
    fn unquoted_value<T: DeserializeOwned>(&self, name: &str, value: &str) -> String {
        let corrected = format!("{name} = {value:?}");
        match toml::from_str::<T>(&format!("{}\n{corrected}", self.table.unwrap_or_default())) {
            Ok(_) => format!("text must be in quotes, so write {corrected}"),
            Err(error) => in_plain_words(error.message()),
        }
    }

    /// Explains the mistake if the line is a valid setting that was added below a table's heading.
    fn wrong_table<T: DeserializeOwned>(&self, message: &str) -> Option<String> {
        let table = self.table?;
        let is_misplaced = message.starts_with("unknown") && toml::from_str::<T>(self.line).is_ok();
        is_misplaced.then(|| {
            format!("this setting does not belong to a table. Move it above the line {table} and any other heading.")
        })
    }
}

fn is_invisible(c: char) -> bool {
    let is_odd_space = c.is_whitespace() && c != ' ' && c != '\t';
    is_odd_space || matches!(c, '\0' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Replaces the Rust terms in the parser's message with words that a user understands.
fn in_plain_words(message: &str) -> String {
    const EXPECTED: [(&str, &str); 9] = [
        ("f64", "a number without quotes, such as 2.5"),
        ("i64", "a whole number without quotes"),
        ("a boolean", "true or false, without quotes and in lower case"),
        ("a sequence", "a list in square brackets"),
        ("a string", "text in quotes"),
        ("path string", "a path in quotes"),
        ("a map", "a table that starts with its name in square brackets"),
        ("struct Definition", "a table that starts with [agents.NAME]"),
        ("struct TelegramConfig", "a table that starts with [telegram]"),
    ];
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
    match EXPECTED.iter().find(|(name, _)| Some(*name) == expected) {
        Some((_, words)) => format!("expected {words}"),
        // This is the parser's message for a setting that takes one of several words.
        None if message == "wanted string or table" => "expected text in quotes".to_owned(),
        None => message
            .replacen("unknown field", "unknown setting", 1)
            .replacen("unknown variant", "unknown value", 1),
    }
}
