//! The few styles that Telegram has.

use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub link: Option<Rc<str>>,
    pub block: Block,
}

/// The kind of block that text is in. Telegram's blocks cannot be nested.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Block {
    #[default]
    None,
    Quote,
    Code {
        language: Rc<str>,
    },
}

impl Style {
    pub fn bold() -> Self {
        Self {
            bold: true,
            ..Self::default()
        }
    }

    pub fn italic() -> Self {
        Self {
            italic: true,
            ..Self::default()
        }
    }

    pub fn code() -> Self {
        Self {
            code: true,
            ..Self::default()
        }
    }

    pub fn quote() -> Self {
        Self {
            block: Block::Quote,
            ..Self::default()
        }
    }

    pub fn listing(language: &str) -> Self {
        let is_name = language.len() <= 20 && language.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
        Self {
            block: Block::Code {
                language: if is_name { language } else { "" }.into(),
            },
            ..Self::default()
        }
    }
}
