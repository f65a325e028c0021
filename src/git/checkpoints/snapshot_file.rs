//! The last snapshot's files, kept so that the next reads only those that have changed. Losing it costs only time.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::storage::{ObjectId, Version};
use crate::model::FilePath;
use crate::util::files::{Durability, write_private};

#[derive(Clone, PartialEq)]
pub struct NotedFile {
    pub path: FilePath,
    /// Changes whenever the file does. 0 for one so new that it could change again within one tick of the clock.
    pub stamp: u64,
    pub version: Version,
}

/// Returns the commit that was checked out, which may be empty, and the files in order.
pub fn read(file: &Path) -> (String, Vec<NotedFile>) {
    let bytes = fs::read(file).unwrap_or_default();
    let mut rest = &bytes[..];
    let head = String::from_utf8_lossy(take_text(&mut rest).unwrap_or_default()).into_owned();
    (head, std::iter::from_fn(|| take_file(&mut rest)).collect())
}

pub fn write(file: &Path, head: &str, files: &[NotedFile]) -> Result<()> {
    let mut bytes = [head.as_bytes(), b"\0"].concat();
    for NotedFile { path, stamp, version } in files {
        bytes.extend(version.id.0);
        bytes.extend(version.size.to_le_bytes());
        bytes.extend(version.mode.to_le_bytes());
        bytes.extend(stamp.to_le_bytes());
        bytes.extend_from_slice(&path.0);
        bytes.push(0);
    }
    write_private(file, &bytes, Durability::Cached)
}

fn take_file(rest: &mut &[u8]) -> Option<NotedFile> {
    Some(NotedFile {
        version: Version {
            id: ObjectId(take(rest)?),
            size: u32::from_le_bytes(take(rest)?),
            mode: u32::from_le_bytes(take(rest)?),
        },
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
