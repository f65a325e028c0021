//! Opens and migrates the database, and refuses a file that Friday must not change.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::Database;
use super::write::seal_leftovers;
use crate::util::files::{cannot_write, open_private};

/// The database migrations, in order. Only append to this list, because existing databases have already run the earlier
/// migrations.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
];
pub const FORMAT: usize = MIGRATIONS.len();
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// Opens the database, and creates or migrates it if needed. The migrations run in one transaction, so a crash leaves
/// the old format intact.
pub fn open_for_writing(path: &Path) -> Result<Database> {
    // Create the database file with private permissions. SQLite gives the same permissions to its `-wal` and `-shm`
    // files.
    open_private(path)?;
    let explain = |error| explain(error, path);
    // Check the file's header before SQLite opens the file. If a crash has left a write-ahead log, SQLite skips its own
    // check of the header and overwrites the file.
    let mut start = Vec::new();
    File::open(path)?
        .take(SQLITE_MAGIC.len() as u64)
        .read_to_end(&mut start)?;
    if !start.is_empty() && start != SQLITE_MAGIC {
        return Err(explain(corrupt("it is not a database")));
    }
    let mut connection = Connection::open(path).map_err(explain)?;
    version(&connection, path)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Enable `fullfsync`, because on macOS a plain fsync leaves the data in the disk's own cache. Other systems ignore
    // this setting.
    connection.pragma_update(None, "fullfsync", true).map_err(explain)?;
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        .map_err(explain)?;
    Migrations::from_slice(MIGRATIONS)
        .to_latest(&mut connection)
        .map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => explain(err),
            error => error.into(),
        })?;
    let database = Database { connection };
    seal_leftovers(&database).map_err(explain)?;
    Ok(database)
}

/// Opens the database read-only. Returns `None` if it has not been created yet.
pub fn open_for_reading(path: &Path) -> Result<Option<Database>> {
    if !path.exists() {
        return Ok(None);
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(|error| explain(error, path))?;
    Ok((version(&connection, path)? > 0).then_some(Database { connection }))
}

/// Reads the database directly, without the server and without writing. Returns `T::default()` if there is no database
/// yet.
pub fn peek<T: Default>(path: &Path, read: impl FnOnce(&Database) -> rusqlite::Result<T>) -> Result<T> {
    match open_for_reading(path)? {
        Some(database) => read(&database).map_err(|error| explain(error, path)),
        None => Ok(T::default()),
    }
}

/// Returns true if the database has an older format and needs to be migrated.
pub fn is_outdated(db: &Database) -> rusqlite::Result<bool> {
    Ok(db
        .value::<u32>("PRAGMA user_version", [])?
        .is_some_and(|version| (version as usize) < FORMAT))
}

/// Checks the database for damage. The check reads the whole file, so it runs in `friday doctor` and not each time that
/// Friday starts.
pub fn check_integrity(db: &Database) -> rusqlite::Result<()> {
    match db.value::<String>("PRAGMA integrity_check(1)", [])? {
        Some(problem) if problem != "ok" => Err(corrupt(&problem)),
        _ => Ok(()),
    }
}

/// Returns the number of migrations that have run. Fails if the database belongs to a newer Friday or to another
/// program.
fn version(connection: &Connection, path: &Path) -> Result<usize> {
    let query = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    let (version, tables): (u32, u32) = connection
        .query_row(query, [], |row| row.try_into())
        .map_err(|error| explain(error, path))?;
    let version = version as usize;
    let path = path.display();
    ensure!(
        version <= FORMAT,
        "\"{path}\" was written by a newer Friday (format {version}; this version reads up to {FORMAT}). \
         It was left untouched. Upgrade Friday."
    );
    ensure!(
        version > 0 || tables == 0,
        "\"{path}\" is some other program's database. It was left untouched. Move it to another folder."
    );
    Ok(version)
}

fn corrupt(problem: &str) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(
        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
        Some(problem.to_owned()),
    )
}

pub fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}

pub fn is_busy(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)
    )
}

pub fn explain(error: rusqlite::Error, path: &Path) -> anyhow::Error {
    let name = path.display();
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            anyhow!("Cannot save to \"{name}\": {error}. Free some disk space, then try again.")
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            anyhow!("{}: {error}", cannot_write(path))
        }
        _ if is_busy(&error) => {
            anyhow!("Another program has locked \"{name}\". Close that program, then try again.")
        }
        _ => anyhow!(
            "\"{name}\" is damaged ({error}). Friday does not overwrite it. Run `friday stop`, then restore a \
             backup, recover it with sqlite3's .recover, or move it elsewhere to start with an empty database."
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_asks_the_disk_to_empty_its_cache() {
        let dir = tempfile::tempdir().unwrap();
        let database = open_for_writing(&dir.path().join("friday.db")).unwrap();
        assert_eq!(database.value("PRAGMA fullfsync", []).unwrap(), Some(true));
    }
}
