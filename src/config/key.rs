//! Parses a key combination from the settings, and formats it for the help screen.

use crossterm::event::{KeyCode, KeyModifiers};

const MODIFIERS: [(KeyModifiers, &str); 4] = [
    (KeyModifiers::CONTROL, "Ctrl+"),
    (KeyModifiers::ALT, "Alt+"),
    (KeyModifiers::SUPER, "Cmd+"),
    (KeyModifiers::SHIFT, "Shift+"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(KeyCode, KeyModifiers);

impl Key {
    /// Creates a key in a normalized form. Terminals report the same key with Shift in several ways, and all of those
    /// reports must compare equal.
    pub fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let shifted = modifiers | KeyModifiers::SHIFT;
        match code {
            KeyCode::BackTab => Self(KeyCode::Tab, shifted),
            KeyCode::Char(c) if c.is_ascii_uppercase() => Self(KeyCode::Char(c.to_ascii_lowercase()), shifted),
            _ => Self(code, modifiers),
        }
    }

    /// Parses a key such as `ctrl-p`. The help screen's spelling, `Ctrl+P`, is accepted too.
    pub fn parse(text: &str) -> Result<Self, String> {
        let spelled = text.trim().to_lowercase().replace('+', "-");
        let mut name = spelled.as_str();
        let mut modifiers = KeyModifiers::NONE;
        while let Some((word, rest)) = name.split_once('-')
            && let Some((modifier, _)) = MODIFIERS
                .iter()
                .find(|(_, label)| label.eq_ignore_ascii_case(&format!("{word}+")))
        {
            modifiers |= *modifier;
            name = rest;
        }
        let code = code_named(name).ok_or_else(|| format!("{text:?} is not a key. Write a key such as \"ctrl-p\""))?;
        let key = Self::new(code, modifiers);
        if matches!(key.0, KeyCode::Char(_)) && (key.1 - KeyModifiers::SHIFT).is_empty() {
            return Err(format!(
                "{text:?} is needed for typing, so it cannot be a shortcut. Add ctrl- or alt- in front of the key."
            ));
        }
        Ok(key)
    }

    pub fn label(&self) -> String {
        let modifiers = MODIFIERS.iter().filter(|(modifier, _)| self.1.contains(*modifier));
        let name = match self.0 {
            KeyCode::Char(c) if c != ' ' => c.to_uppercase().to_string(),
            KeyCode::PageUp => "PgUp".to_owned(),
            KeyCode::PageDown => "PgDn".to_owned(),
            KeyCode::Enter => "Enter".to_owned(),
            other => other.to_string(),
        };
        modifiers.map(|(_, prefix)| *prefix).collect::<String>() + &name
    }
}

fn code_named(name: &str) -> Option<KeyCode> {
    Some(match name {
        "esc" => KeyCode::Esc,
        "enter" => KeyCode::Enter,
        "tab" => KeyCode::Tab,
        "backtab" => KeyCode::BackTab,
        "backspace" => KeyCode::Backspace,
        "del" | "delete" => KeyCode::Delete,
        "ins" | "insert" => KeyCode::Insert,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pgup" | "pageup" => KeyCode::PageUp,
        "pgdn" | "pagedown" => KeyCode::PageDown,
        "space" => KeyCode::Char(' '),
        "hyphen" | "minus" => KeyCode::Char('-'),
        _ if name.len() == 1 => KeyCode::Char(name.chars().next()?),
        _ => KeyCode::F(
            name.strip_prefix('f')?
                .parse()
                .ok()
                .filter(|number| (1..=24).contains(number))?,
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_read_however_it_is_spelled() {
        for (spelled, label) in [
            (" Ctrl+P ", "Ctrl+P"),
            ("shift-alt-x", "Alt+Shift+X"),
            ("backtab", "Shift+Tab"),
            ("ctrl--", "Ctrl+-"),
            ("alt-minus", "Alt+-"),
            ("cmd-pagedown", "Cmd+PgDn"),
            ("f12", "F12"),
        ] {
            assert_eq!(Key::parse(spelled).unwrap().label(), label);
            assert_eq!(Key::parse(label), Key::parse(spelled));
        }
        for wrong in ["", "ctrl-", "f0", "f25", "ctrl-a-b", "ctrl-é"] {
            assert!(Key::parse(wrong).unwrap_err().contains("is not a key"), "{wrong}");
        }
    }
}
