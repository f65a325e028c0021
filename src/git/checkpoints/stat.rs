//! Uses a file's metadata to tell whether the file has changed, and whether it was moved.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::util::time::Timestamp;

/// The resolution of file times on the least precise file systems.
const COARSE_TICK: Duration = Duration::from_secs(2);
const FINE_TICK: Duration = Duration::from_millis(20);

/// Identifies a file or a folder whatever its name is. It stays the same when the file is moved.
///
/// The inode number alone is not enough, because a new file can get the number of a deleted one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    inode: u64,
    since: Option<SystemTime>,
}

impl Identity {
    pub fn of(found: &Metadata) -> Self {
        Self {
            inode: found.ino(),
            since: found.created().or_else(|_| found.modified()).ok(),
        }
    }
}

/// Returns a number that changes whenever the file changes.
pub fn stamp(found: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    [found.ctime(), found.ctime_nsec(), found.mtime(), found.mtime_nsec()].hash(&mut hasher);
    [found.ino(), found.len(), found.mode().into()].hash(&mut hasher);
    hasher.finish()
}

/// Returns true if the file's last change is old enough that any further change would give the file a different
/// [`stamp`].
pub fn is_settled(found: &Metadata, now: Timestamp) -> bool {
    let tick = if found.ctime_nsec() == 0 {
        COARSE_TICK
    } else {
        FINE_TICK
    };
    changed_at(found).saturating_add(tick.as_micros() as i64) < now.0
}

/// Returns the time of the last change to the file's contents, name or mode, in microseconds.
fn changed_at(found: &Metadata) -> i64 {
    let seconds = found.ctime().saturating_mul(1_000_000);
    seconds.saturating_add(found.ctime_nsec() / 1000)
}

/// The start time of a turn, read from the clock that the file system uses. That clock is a little behind the system
/// clock.
#[derive(Clone, Copy)]
pub struct TurnStart(SystemTime);

impl TurnStart {
    /// Reads the clock by creating a temporary file in `dir`.
    pub fn now(dir: &Path) -> io::Result<Self> {
        Ok(Self(tempfile::tempfile_in(dir)?.metadata()?.modified()?))
    }

    /// Returns true if the turn started after `time`, which is a file's timestamp.
    pub fn is_after(self, time: SystemTime) -> bool {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let rounding = if since_epoch.subsec_nanos() == 0 {
            COARSE_TICK
        } else {
            Duration::ZERO
        };
        time.checked_add(rounding).is_some_and(|time| time < self.0)
    }

    pub fn has_changed_since(self, found: &Metadata) -> bool {
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH
            .checked_add(changed)
            .is_none_or(|changed| changed >= self.0)
    }
}
