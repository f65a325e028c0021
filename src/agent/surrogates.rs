//! Replaces unpaired UTF-16 surrogates in an agent's JSON.
//!
//! Agents that are written in JavaScript can cut long output between the two halves of an emoji, and escape the half
//! that is left. Rust's parser then rejects the whole message, which would lose a tool's result or leave an approval
//! unanswered.

const HIGH: std::ops::Range<u16> = 0xd800..0xdc00;
const LOW: std::ops::Range<u16> = 0xdc00..0xe000;
const REPLACEMENT: &str = r"\ufffd";

/// Replaces each escaped surrogate that has no partner with the Unicode replacement character.
pub fn replace_unpaired(mut json: String) -> String {
    let mut at = 0;
    while let Some(escape) = json
        .get(at..)
        .and_then(|rest| rest.find('\\'))
        .map(|offset| at + offset)
    {
        let next = escape + REPLACEMENT.len();
        at = match unit_at(&json, escape) {
            Some(unit) if HIGH.contains(&unit) && unit_at(&json, next).is_some_and(|unit| LOW.contains(&unit)) => {
                next + REPLACEMENT.len()
            }
            Some(unit) if HIGH.contains(&unit) || LOW.contains(&unit) => {
                json.replace_range(escape..next, REPLACEMENT);
                next
            }
            // Skip the escaped character too, because it may be another backslash.
            _ => escape + 2,
        };
    }
    json
}

fn unit_at(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..)?.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_without_a_partner_are_replaced() {
        for (json, text) in [
            (r#""\ud83c\udf89 \u00e9""#, "🎉 é"),
            (r#""a\ud83c""#, "a\u{fffd}"),
            (r#""\uDF89\ud83c\ud83c\udf89\ud83c\n""#, "\u{fffd}\u{fffd}🎉\u{fffd}\n"),
            (r#""\\ud83c \\\ud83c""#, "\\ud83c \\\u{fffd}"),
        ] {
            assert_eq!(
                serde_json::from_str::<String>(&replace_unpaired(json.to_owned())).unwrap(),
                text
            );
        }
    }

    #[test]
    fn broken_escapes_are_left_for_the_parser() {
        for json in ["\\", r"\é", r"\ud8", r"\ud8é0"] {
            assert_eq!(replace_unpaired(json.to_owned()), json);
        }
    }
}
