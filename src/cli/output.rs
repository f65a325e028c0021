//! The output and the exit status of a subcommand.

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

/// Prints a line on standard output. Unlike `println!`, this returns an error instead of panicking if the pipe is
/// closed.
pub fn print_line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", sanitize(text))
}

/// Prints a value as JSON. Characters that a terminal would act on are escaped instead of removed, so a program still
/// reads the exact value.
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

/// Prints an error or a remark on standard error. A failure to print is ignored, because there is nowhere else to
/// report it.
pub fn eprint_line(text: &str) {
    _ = writeln!(io::stderr(), "{}", sanitize(text));
}
