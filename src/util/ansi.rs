//! Reads the output of a command as a terminal would show it.

/// Keeps only the last frame of each line. A progress bar redraws its line after each carriage return.
pub fn last_frames(output: &str) -> String {
    let drawn: Vec<_> = output
        .lines()
        .map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line))
        .collect();
    drawn.join("\n")
}

/// Returns the [last frames](last_frames) of `output`, without any escape sequences.
pub fn plain_text(output: &str) -> String {
    anstream::adapter::strip_str(&last_frames(output)).to_string()
}
