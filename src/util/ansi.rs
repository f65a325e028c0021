//! Reads the output of a command as a terminal would show it.

/// Keeps only the last version (frame) of each line. A line has several frames if a progress bar moves the cursor back
/// and draws the line again.
///
/// Columns are not tracked, so a new frame replaces the whole line. Escape sequences for colours stay in the text.
pub fn last_frames(output: &str) -> String {
    let mut screen = Screen {
        lines: vec![String::new()],
        row: 0,
        old_bytes: None,
    };
    let mut rest = output;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(piece_length(rest));
        screen.draw(piece);
        rest = after;
    }
    screen.lines.pop_if(|line| line.is_empty());
    screen.lines.join("\n")
}

/// Returns the [last frames](last_frames) of `output`, without any escape sequences.
pub fn plain_text(output: &str) -> String {
    anstream::adapter::strip_str(&last_frames(output)).to_string()
}

/// Returns the length of the control sequence, control character or run of text with which `output` starts.
fn piece_length(output: &str) -> usize {
    let Some(sequence) = output.strip_prefix("\x1b[") else {
        return output.find(['\r', '\n', '\x1b']).unwrap_or(output.len()).max(1);
    };
    let after_parameters = sequence.trim_start_matches(|c| matches!(c, ' '..='?'));
    let after = after_parameters.strip_prefix(|c| matches!(c, '@'..='~'));
    output.len() - after.unwrap_or(after_parameters).len()
}

struct Screen {
    lines: Vec<String>,
    row: usize,
    /// If the cursor has returned to the start of its line, this is the length of the frame that new text will replace.
    old_bytes: Option<usize>,
}

impl Screen {
    fn draw(&mut self, piece: &str) {
        match piece {
            "\r" | "\x1b[G" | "\x1b[0G" | "\x1b[1G" => self.go_to(self.row),
            "\n" => {
                if self.row + 1 == self.lines.len() {
                    self.lines.push(String::new());
                }
                self.go_to(self.row + 1);
            }
            "\x1b[K" | "\x1b[0K" => self.erase_old_frame(),
            "\x1b[2K" => {
                self.go_to(self.row);
                self.erase_old_frame();
            }
            "\x1b[J" | "\x1b[0J" => {
                self.erase_old_frame();
                self.lines.truncate(self.row + 1);
            }
            _ => match piece.strip_prefix("\x1b[") {
                Some(sequence) => {
                    let count = |letters: [char; 2]| Some(sequence.strip_suffix(letters)?.parse().unwrap_or(1).max(1));
                    if let Some(up) = count(['A', 'F']) {
                        self.go_to(self.row.saturating_sub(up));
                    } else if let Some(down) = count(['B', 'E']) {
                        self.go_to(self.row.saturating_add(down).min(self.lines.len() - 1));
                    } else {
                        self.lines[self.row].push_str(piece);
                    }
                }
                None => {
                    self.erase_old_frame();
                    self.lines[self.row].push_str(piece);
                }
            },
        }
    }

    fn go_to(&mut self, row: usize) {
        self.row = row;
        self.old_bytes = Some(self.lines[row].len());
    }

    fn erase_old_frame(&mut self) {
        if let Some(bytes) = self.old_bytes.take() {
            self.lines[self.row].drain(..bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_frame_of_each_line_stays() {
        for (output, shown) in [
            ("10%\r100%\r\n\nend\n", "100%\n\nend"),
            ("one\x1b[2K\x1b[1Gtwo\x1b[2K\x1b[Gdone\n", "done"),
            ("a 10%\n\x1b[1Aa 100%\n", "a 100%"),
            ("top\na 1\nb 1\n\x1b[2Aa 2\n\nend", "top\na 2\nb 1\nend"),
            ("a 1\nb 1\n\x1b[2Fa 2\x1b[2B\rend", "a 2\nb 1\nend"),
            ("a\nb\nc\n\x1b[2A\x1b[Jdone", "a\ndone"),
            ("working\r\x1b[K", ""),
            ("kept\x1b[K\r\x1b[0m\n", "kept"),
            ("é\x1b[999Aü\x1b[999999999999Bö\x1b[", "ö"),
        ] {
            assert_eq!(plain_text(output), shown, "{output:?}");
        }
        assert_eq!(last_frames("old\r\x1b[31mnew"), "\x1b[31mnew");
    }
}
