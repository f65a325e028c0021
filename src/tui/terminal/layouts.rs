//! Makes shortcuts work on keyboard layouts that do not type Latin letters.

use crossterm::event::{KeyCode, KeyEvent};

use crate::tui::typing::printable;

const LATIN: &str = "qwertyuiopasdfghjklzxcvbnm";
/// The letters that the keys in `LATIN` type in other layouts. The rows are Russian, Ukrainian, Belarusian, Serbian,
/// Greek, Hebrew, Arabic, Persian, Thai and Korean. A space means that the key has no letter, or the same letter as in
/// an earlier row.
const LAYOUTS: [&str; 10] = [
    "йцукенгшщзфывапролдячсмить",
    "           і              ",
    "        ў                 ",
    "љњ              ј   џ     ",
    " ςερτυθιοπασδφγηξκλζχψωβνμ",
    "  קראטוןםפשדגכעיחלךזסבהנמצ",
    "ضصثقفغعهخحشسيبلاتنمئءؤر ىة",
    "            ی      ظطز ذدپ",
    "ๆไำพะัีรนยฟหกดเ้่าสผปแอิืท",
    "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ",
];

/// Replaces a non-Latin letter that was pressed with Ctrl or Alt by the Latin letter on the same key.
pub fn as_latin(key: KeyEvent) -> KeyEvent {
    let Some(letter) = key.code.as_char() else { return key };
    if letter.is_ascii() || printable(key).is_some() {
        return key;
    }
    let letter = letter.to_lowercase().next().unwrap_or(letter);
    let mut pairs = LAYOUTS.iter().flat_map(|layout| layout.chars().zip(LATIN.chars()));
    match pairs.find(|(own, _)| *own == letter) {
        Some((_, latin)) => KeyEvent {
            code: KeyCode::Char(latin),
            ..key
        },
        None => key,
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyModifiers;

    use super::*;

    #[test]
    fn shortcuts_become_latin_and_typing_does_not() {
        assert!(LAYOUTS.iter().all(|layout| layout.chars().count() == LATIN.len()));
        let ctrl = |c| KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL);
        assert_eq!(
            ['з', 'π', 'פ', 'ح', 'ย', 'ㅔ'].map(|c| as_latin(ctrl(c))),
            [ctrl('p'); 6]
        );
        let typed = KeyEvent::from(KeyCode::Char('з'));
        assert_eq!(as_latin(typed), typed);
    }
}
