//! What a subcommand leaves behind: its output and its exit status.

use std::io;
use std::io::Write;

use crate::util::text::{is_unsafe, sanitize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Candidates = 3,
}

/// Prints a result. Unlike `println!`, it survives a closed pipe.
pub fn print_line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", sanitize(text))
}

/// JSON escapes what a terminal would act on, which keeps the value exact for a program.
pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let escape = |c: char| {
        if is_unsafe(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    print_line(&serde_json::to_string(value)?.chars().map(escape).collect::<String>())
}

/// Prints an error or an aside.
pub fn eprint_line(text: &str) {
    _ = writeln!(io::stderr(), "{}", sanitize(text));
}
