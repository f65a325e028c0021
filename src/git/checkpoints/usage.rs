//! Keeps track of how much disk space a project's checkpoints take, without listing their files.
//!
//! Each project has a file named `usage` that has one byte for each disk block in use. Appending to it is atomic, so several
//! turns can do that at once, and reading the total takes one `stat`. The count only grows, so it can be too high. The garbage
//! collector corrects it before it deletes any checkpoint.

use std::fs::{File, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::util::files::{cannot_write, children, open_private};

pub const USAGE: &str = "usage";
const BLOCK_BYTES: u64 = 4096;

/// Counts a file of `bytes` that is about to be written into the project's `storage` folder.
pub fn add(storage: &Path, bytes: u64) {
    // Failures are harmless. If the `usage` file is missing, `estimate` measures the folder. If the disk is full, the
    // file that is being counted cannot be written either.
    if let Ok(mut count) = File::options().append(true).open(storage.join(USAGE))
        && let Err(error) = count.write_all(&vec![0; bytes.div_ceil(BLOCK_BYTES) as usize])
    {
        tracing::debug!("Cannot update the disk usage of {storage:?}: {error}");
    }
}

/// Returns an estimate of the bytes that the project's checkpoints use. The estimate may be too high.
pub fn estimate(storage: &Path) -> Result<u64> {
    match storage.join(USAGE).metadata() {
        Ok(count) => Ok(count.len() * BLOCK_BYTES),
        Err(_) => measure(storage),
    }
}

/// Returns the bytes in use, by looking at every file, and corrects the count.
pub fn measure(storage: &Path) -> Result<u64> {
    let bytes = bytes_in(storage);
    let count = open_private(&storage.join(USAGE))?;
    count
        .set_len(bytes.div_ceil(BLOCK_BYTES))
        .with_context(|| cannot_write(storage))?;
    Ok(bytes)
}

/// Returns the disk space that the files in `dir` and its subfolders take.
pub fn bytes_in(dir: &Path) -> u64 {
    let mut bytes = 0;
    for child in children(dir).filter(|child| child.file_name() != USAGE) {
        match child.metadata() {
            Ok(found) if found.is_dir() => bytes += bytes_in(&child.path()),
            Ok(found) => bytes += bytes_on_disk(&found),
            Err(_) => {}
        }
    }
    bytes
}

/// Returns the disk space that a file takes. Even a small file takes a whole block.
pub fn bytes_on_disk(found: &Metadata) -> u64 {
    (found.blocks() * 512).max(found.len())
}
