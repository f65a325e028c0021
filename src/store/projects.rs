//! Reads the stored projects. These queries must work on every version of the database, because the project search runs
//! them even when no server has migrated the database.

use rusqlite::Result;

use super::database::{Database, readable};
use super::write::StateKey;
use crate::model::{
    ConversationId, Grant, KnownProject, Preferences, Project, ProjectHistory, ProjectId, RecentProject, Usage,
};
use crate::util::time::Timestamp;

pub fn state(db: &Database, key: StateKey) -> Result<Option<String>> {
    db.value("SELECT value FROM marks WHERE name = ?1", [key.name()])
}

pub fn history(db: &Database) -> Result<ProjectHistory> {
    let recent = recent(db)?;
    let marked = |key| -> Result<Option<Project>> {
        let id = state(db, key)?;
        let found = recent.iter().find(|it| Some(&*it.project.id.0) == id.as_deref());
        Ok(found.map(|it| it.project.clone()))
    };
    Ok(ProjectHistory {
        active: marked(StateKey::Active)?,
        previous: marked(StateKey::Previous)?,
        grants: grants(db)?,
        recent,
    })
}

pub fn known(db: &Database) -> Result<Vec<KnownProject>> {
    db.rows(
        "SELECT path, shown, uses, last_used, preferences, conversation FROM projects",
        [],
        |row| {
            // If a project's preferences cannot be read, treat `/mirror` as off, so that no private text is sent to
            // Telegram.
            let unreadable = || Preferences {
                mirror: Some(false),
                ..Preferences::default()
            };
            Ok(KnownProject {
                project: Project {
                    id: ProjectId(row.get(0)?),
                    shown: row.get(1)?,
                },
                usage: Usage {
                    times: row.get(2)?,
                    last: Timestamp(row.get(3)?),
                },
                preferences: readable(row, 4).unwrap_or_else(unreadable),
                current: row.get::<_, Option<_>>(5)?.map(ConversationId),
            })
        },
    )
}

pub fn recent(db: &Database) -> Result<Vec<RecentProject>> {
    Ok(known(db)?.iter().filter_map(KnownProject::recent).collect())
}

pub fn grants(db: &Database) -> Result<Vec<Grant>> {
    db.rows("SELECT dir, recursive FROM trust", [], |row| {
        Ok(Grant {
            dir: row.get::<_, String>(0)?.into(),
            recursive: row.get(1)?,
        })
    })
}

/// Returns the local time in a form that suits a file name.
pub fn local_time(db: &Database) -> Result<String> {
    Ok(db
        .value("SELECT strftime('%F-%H%M%S', 'now', 'localtime')", [])?
        .unwrap_or_default())
}
