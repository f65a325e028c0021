use friday::telegram::render::{from_markdown, split};
use proptest::prelude::*;

use crate::support::{markdown, seeded, telegram_html};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn telegram_accepts_every_part_and_no_word_goes_missing(source in markdown::any(400)) {
        let parts = split(&from_markdown(&source));
        let mut shown = String::new();
        for part in &parts {
            shown += &telegram_html::parse(part).map_err(TestCaseError::fail)?;
        }
        // Addresses and languages are in the tags.
        let markup = parts.concat();
        let missing = markdown::missing_words(&source, &[&shown, &markup]);
        prop_assert!(missing.is_empty(), "{missing:?} are missing");
        prop_assert!(shown.matches("👩‍💻").count() >= source.matches("👩‍💻").count());
    }
}

#[test]
fn extreme_texts_are_split_without_loss() {
    for unit in [
        "👩‍💻",
        "<&\"",
        "**b** ",
        "`c` ",
        "[l](https://example.com/?a&b&c&d&e&f&g&h&i&j) ",
        "e\u{301}",
        "\u{301}",
    ] {
        let source = format!("x{}", unit.repeat(100_000 / unit.len()));
        let text = from_markdown(&source);
        let parts = split(&text);
        let parsed = parts.iter().map(|part| {
            telegram_html::parse(&format!("<b>a-project</b>\n{part}"))
                .unwrap()
                .strip_prefix("a-project\n")
                .unwrap()
                .to_owned()
        });
        assert!(parsed.collect::<String>() == text.to_plain(), "{unit}");
        assert!(
            !parts
                .iter()
                .any(|part| part.ends_with('👩') || part.ends_with('\u{200d}'))
        );
    }
}
