//! A file that the user has asked Friday to send to the phone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::file_path::FilePath;
use crate::util::time::Timestamp;

/// The size of the largest file that a Telegram bot can send.
pub const PHONE_FILE_LIMIT: u64 = 50 << 20;
/// How long Friday keeps trying to send a file.
pub const PHONE_FILE_PATIENCE: Duration = Duration::from_secs(86_400);

/// A copy of a project's file that waits to be sent. The Telegram bot stores this type as JSON, so change it only by
/// adding fields that have a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhoneFile {
    /// The number that names the copy in the folder `Paths::outgoing`.
    pub copy: i64,
    /// The path of the original in its project.
    pub path: FilePath,
    pub bytes: u64,
    pub copied: Timestamp,
}

/// An image that a turn created or looked at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnImage {
    pub path: FilePath,
    /// The time of the file's last change. It shows whether a later turn has replaced the image.
    pub modified: Timestamp,
}
