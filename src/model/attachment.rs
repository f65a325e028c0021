//! The limits on the files that are attached to a prompt.

/// The size of the largest image that is embedded in a prompt. Base64 adds a third to the size, and models must still
/// accept the encoded image.
pub const IMAGE_LIMIT: u64 = 3750 << 10;
pub const MAX_ATTACHMENTS: usize = 20;
