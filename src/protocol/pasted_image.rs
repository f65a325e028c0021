//! An image that a terminal uploads, because the terminal and the server are on different machines.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};

use crate::model::{IMAGE_LIMIT, unique_number};
use crate::util::files::image_kind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastedImage {
    /// The file's name in the conversation's folder for pasted images.
    name: String,
    base64: Arc<str>,
}

impl PastedImage {
    /// Gives the image a new, unique name. Fails if a server would refuse the image.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            name: format!("{:x}.{}", unique_number(), check(bytes)?),
            base64: BASE64.encode(bytes).into(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the image's bytes. Fails unless the name, the type and the size are ones that [`Self::new`] allows.
    pub fn decode(&self) -> Result<Vec<u8>> {
        let bytes = BASE64.decode(&*self.base64).context("Its data is damaged")?;
        let extension = check(&bytes)?;
        let is_plain = |stem: &str| !stem.is_empty() && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
        let parts = self.name.split_once('.');
        ensure!(
            parts.is_some_and(|(stem, end)| is_plain(stem) && end == extension),
            "Its name is not valid."
        );
        Ok(bytes)
    }
}

/// Checks the image's size and type, and returns the extension for that type.
fn check(bytes: &[u8]) -> Result<&'static str> {
    ensure!(
        bytes.len() as u64 <= IMAGE_LIMIT,
        "It is over the limit of {} KiB. Make it smaller, or copy it to the host and mention it with @.",
        IMAGE_LIMIT >> 10
    );
    let kind = image_kind(bytes).context("It is not a PNG, JPEG, GIF or WebP image.")?;
    Ok(kind.extension())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

    #[test]
    fn only_a_small_image_with_a_plain_name_is_decoded() {
        let decode = |name: &str, bytes: &[u8]| {
            let (name, base64) = (name.to_owned(), BASE64.encode(bytes).into());
            PastedImage { name, base64 }.decode()
        };
        assert_eq!(PastedImage::new(PNG).unwrap().decode().unwrap(), PNG);
        for name in ["../a.png", "/a.png", "a/b.png", ".png", "a.sh", "a.png/../b.png", ""] {
            assert!(decode(name, PNG).is_err(), "{name}");
        }
        assert!(decode("a.png", b"text").is_err());
        assert!(decode("a.png", &[PNG, &vec![0; IMAGE_LIMIT as usize]].concat()).is_err());
    }
}
