//! How a prompt names a file to attach: `@path`, or `@"a path"` as a JSON string.

use std::path::Path;

/// Past this a prompt is a listing of something, not a request with attachments.
const MOST_MENTIONS: usize = 500;
const LONGEST_PATH: usize = 4096;

pub fn of(path: &str) -> String {
    match path.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"') {
        true => format!("@{}", serde_json::Value::from(path)),
        false => format!("@{path}"),
    }
}

pub fn all(text: &str) -> impl Iterator<Item = String> {
    let starts_word = |at: &usize| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    text.match_indices('@').map(|(at, _)| at).filter(starts_word).take(MOST_MENTIONS).filter_map(|at| {
        let rest = &text[at + 1..text.floor_char_boundary(at + LONGEST_PATH)];
        match rest.starts_with('"') {
            true => serde_json::Deserializer::from_str(rest).into_iter().next()?.ok(),
            false => rest.split(char::is_whitespace).next().map(str::to_owned),
        }
    })
}

/// The media type of a file that models can look at.
pub fn image_type(file: &Path) -> Option<&'static str> {
    match file.extension()?.to_str()?.to_lowercase().as_str() {
        "png" => Some("image/png"),
        "jpg" | "jpeg" => Some("image/jpeg"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_survives_being_mentioned() {
        let paths = ["src/a.rs", "my notes.txt", "odd\"\n\\name"];
        let text = format!("mail me@example.com about {}", paths.map(of).join(" and "));
        assert_eq!(all(&text).collect::<Vec<_>>(), paths);
    }
}
