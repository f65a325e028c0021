//! The message that carries a file from `/file`, and the choice between a photo and a document.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use imagesize::{ImageSize, ImageType};
use serde::{Deserialize, Serialize};

use crate::model::PhoneFile;
use crate::telegram::api::UploadForm;
use crate::util::text::one_line;

const PHOTO_BYTES: u64 = 10 << 20;
/// The largest sum of a photo's width and height.
const PHOTO_SIDES: usize = 10_000;
/// The largest ratio between a photo's longer and shorter side.
const PHOTO_RATIO: usize = 20;

/// A file that is attached to a stored message. Its bytes are in a copy on the disk, and never in the database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub file: PhoneFile,
    /// This is decided anew before each attempt to send the file.
    #[serde(skip)]
    pub form: UploadForm,
}

impl Attachment {
    pub fn new(file: PhoneFile) -> Self {
        Self {
            file,
            form: UploadForm::default(),
        }
    }

    pub fn copy_in(&self, folder: &Path) -> PathBuf {
        folder.join(self.file.copy.to_string())
    }

    /// Returns the name that the phone shows for the file.
    pub fn name(&self) -> String {
        let name = self.file.path.as_path().file_name().unwrap_or_default();
        one_line(&name.to_string_lossy()).replace(['"', '\\'], "_")
    }
}

/// Returns true if Telegram accepts the file as a photo. A GIF does not count, because a photo would lose its animation.
pub fn is_photo(path: &Path, bytes: u64) -> bool {
    let size = || {
        let mut reader = BufReader::new(File::open(path).ok()?);
        let kind = imagesize::reader_type(&mut reader).ok()?;
        let is_photo_format = matches!(kind, ImageType::Png | ImageType::Jpeg | ImageType::Webp);
        kind.reader_size(&mut reader).ok().filter(|_| is_photo_format)
    };
    bytes <= PHOTO_BYTES && size().is_some_and(has_photo_shape)
}

fn has_photo_shape(ImageSize { width, height }: ImageSize) -> bool {
    let shorter = width.min(height);
    shorter > 0 && width.saturating_add(height) <= PHOTO_SIDES && width.max(height) <= shorter * PHOTO_RATIO
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_image_within_telegrams_limits_is_a_photo() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let judge = |content: &[u8], bytes| {
            std::fs::write(&file, content).unwrap();
            is_photo(file.path(), bytes)
        };
        let png = |width: u32, height: u32| {
            [
                &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..],
                &width.to_be_bytes(),
                &height.to_be_bytes(),
            ]
            .concat()
        };
        for (width, height) in [(5000, 5000), (100, 2000), (2000, 100)] {
            assert!(judge(&png(width, height), PHOTO_BYTES), "{width}x{height}");
        }
        for (width, height) in [(5000, 5001), (100, 2001), (2001, 100), (0, 0), (u32::MAX, u32::MAX)] {
            assert!(!judge(&png(width, height), 100), "{width}x{height}");
        }
        assert!(!judge(&png(10, 10), PHOTO_BYTES + 1));
        assert!(!judge(&png(10, 10)[..14], 14));
        assert!(!judge(b"GIF89a\x10\0\x10\0\0\0\0", 13));
    }
}
