//! Limits the size of one line of an agent's output.

pub const BYTE_LIMIT: usize = 64 << 20;
/// The maximum number of JSON values in one line. A parsed value takes at least 32 bytes, although its text can take
/// only two bytes. So a line that is within [`BYTE_LIMIT`] could still need gigabytes of memory.
const VALUE_LIMIT: usize = 1_000_000;
/// The number of values that one JSON object counts as. A parsed object takes about as much memory as this many
/// numbers.
const OBJECT_WEIGHT: usize = 10;

/// The limit that a line has exceeded.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Excess {
    #[error("The agent sent a line over the limit of 64 MiB.")]
    Bytes,
    #[error("The agent sent a line over the limit of a million JSON values.")]
    Values,
}

/// Counts the values in `json` without parsing it. The text does not have to be valid.
pub fn has_too_many_values(json: &[u8]) -> bool {
    if json.len() <= VALUE_LIMIT / OBJECT_WEIGHT {
        return false;
    }
    let mut values = 0;
    let mut rest = json;
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'"' => rest = after_string(rest),
            b'{' => values += OBJECT_WEIGHT,
            b'[' | b',' => values += 1,
            _ => {}
        }
        if values > VALUE_LIMIT {
            return true;
        }
    }
    false
}

/// Returns what follows the closing quote. `rest` starts just after the opening quote.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(item: &str, length: usize) -> String {
        format!("[{}]", vec![item; length].join(","))
    }

    #[test]
    fn values_of_every_kind_count() {
        assert!(!has_too_many_values(list("0", VALUE_LIMIT).as_bytes()));
        for json in [
            list("0", VALUE_LIMIT + 1),
            list(r#""\\""#, VALUE_LIMIT + 1),
            list("[[]]", VALUE_LIMIT / 2),
            list(r#"{"":0}"#, VALUE_LIMIT / OBJECT_WEIGHT),
        ] {
            assert!(has_too_many_values(json.as_bytes()), "{}", &json[..20]);
        }
    }

    #[test]
    fn json_inside_a_string_does_not_count() {
        let text = serde_json::to_string(&list(r#"{"a":0}"#, VALUE_LIMIT / 4)).unwrap();
        assert!(!has_too_many_values(text.as_bytes()));
        let cut_off = format!("{}\\", &text[..text.len() - 1]);
        assert!(!has_too_many_values(cut_off.as_bytes()));
    }
}
