//! Stores the last snapshot, so that the next one only has to read the files that have changed.
//!
//! This file is a cache. If it is lost, the next snapshot is slower, but still right.

use std::fs;
use std::path::Path;

use super::storage::{ObjectId, Version};
use crate::model::FilePath;

/// The value that is stored in place of a missing version. No real file has the mode 0.
const NO_VERSION: Version = Version {
    id: ObjectId([0; 20]),
    size: 0,
    mode: 0,
};

#[derive(Clone, PartialEq)]
pub struct CachedFile {
    pub path: FilePath,
    /// A hash of the file's metadata. It is 0 if the file was modified so recently that another change might not alter
    /// the metadata.
    pub stamp: u64,
    /// The saved version, or `None` if the snapshot had no room for a copy of this file.
    pub version: Option<Version>,
}

#[derive(Default)]
pub struct CachedSnapshot {
    /// The commit that was checked out. It is empty before the first commit.
    pub head: String,
    /// Ordered by path.
    pub files: Vec<CachedFile>,
}

pub fn read(file: &Path) -> CachedSnapshot {
    let bytes = fs::read(file).unwrap_or_default();
    let mut rest = &bytes[..];
    CachedSnapshot {
        head: String::from_utf8_lossy(take_text(&mut rest).unwrap_or_default()).into_owned(),
        files: std::iter::from_fn(|| take_file(&mut rest)).collect(),
    }
}

pub fn encode<'a>(head: &str, files: impl Iterator<Item = &'a CachedFile>) -> Vec<u8> {
    let mut bytes = [head.as_bytes(), b"\0"].concat();
    for CachedFile { path, stamp, version } in files {
        let version = version.unwrap_or(NO_VERSION);
        bytes.extend(version.id.0);
        bytes.extend(version.size.to_le_bytes());
        bytes.extend(version.mode.to_le_bytes());
        bytes.extend(stamp.to_le_bytes());
        bytes.extend_from_slice(&path.0);
        bytes.push(0);
    }
    bytes
}

fn take_file(rest: &mut &[u8]) -> Option<CachedFile> {
    let version = Version {
        id: ObjectId(take(rest)?),
        size: u32::from_le_bytes(take(rest)?),
        mode: u32::from_le_bytes(take(rest)?),
    };
    Some(CachedFile {
        version: (version != NO_VERSION).then_some(version),
        stamp: u64::from_le_bytes(take(rest)?),
        path: FilePath(take_text(rest)?.to_owned()),
    })
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

fn take_text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let text = rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?;
    rest.split_off_first();
    Some(text)
}
