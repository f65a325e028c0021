-- Times are microseconds since the Unix epoch.

CREATE TABLE projects (
    path         TEXT PRIMARY KEY,  -- canonical
    shown        TEXT NOT NULL,
    uses         INTEGER NOT NULL,  -- 0 until the user chooses the project
    last_used    INTEGER NOT NULL,
    tab          INTEGER,           -- orders the tabs; NULL when closed
    conversation INTEGER,           -- the current one, when open
    preferences  TEXT NOT NULL,     -- JSON
    draft        TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE conversations (
    id      INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    updated INTEGER NOT NULL,
    record  TEXT NOT NULL           -- JSON
) STRICT;
CREATE INDEX conversations_by_project ON conversations (project, updated);

CREATE TABLE entries (
    id           INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    text         TEXT NOT NULL,
    kind         TEXT NOT NULL,     -- JSON
    UNIQUE (conversation, seq)
) STRICT;

-- Text still being streamed. Appending here costs the same however long the entry is.
CREATE TABLE chunks (
    id           INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    text         TEXT NOT NULL
) STRICT;

-- Every prompt that was acknowledged: the queue, and the editor's history.
CREATE TABLE prompts (
    position     INTEGER PRIMARY KEY,
    id           INTEGER NOT NULL UNIQUE,
    project      TEXT NOT NULL,
    conversation INTEGER NOT NULL,
    origin       TEXT NOT NULL,     -- JSON
    queued       INTEGER NOT NULL,
    text         TEXT NOT NULL
) STRICT;
CREATE INDEX prompts_by_project ON prompts (project, position);
CREATE INDEX queued_prompts ON prompts (conversation) WHERE queued;

CREATE TABLE trust (
    dir       TEXT NOT NULL,
    recursive INTEGER NOT NULL,
    PRIMARY KEY (dir, recursive)
) STRICT;

CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE telegram_users (id INTEGER PRIMARY KEY) STRICT;

-- Updates are recorded here before Telegram is told that they arrived.
CREATE TABLE telegram_inbox (
    position INTEGER PRIMARY KEY,
    key      TEXT NOT NULL UNIQUE,
    received INTEGER NOT NULL,
    begun    INTEGER NOT NULL DEFAULT FALSE,
    incoming TEXT                   -- JSON; NULL once handled
) STRICT;
CREATE INDEX unhandled_updates ON telegram_inbox (position) WHERE incoming IS NOT NULL;

-- The bot's messages as they should read. Telegram has yet to get those with a `due`.
CREATE TABLE telegram_messages (
    id           INTEGER PRIMARY KEY,
    chat         INTEGER NOT NULL,
    key          TEXT NOT NULL,
    project      TEXT,
    conversation INTEGER,
    version      INTEGER NOT NULL,
    due          INTEGER,           -- its place in the chat's line
    telegram_id  INTEGER,
    written      INTEGER NOT NULL DEFAULT 0,
    content      TEXT NOT NULL,     -- JSON
    UNIQUE (chat, key)
) STRICT;
CREATE INDEX due_messages ON telegram_messages (chat, due) WHERE due IS NOT NULL;
CREATE INDEX messages_by_telegram_id ON telegram_messages (chat, telegram_id);
CREATE INDEX messages_by_time ON telegram_messages (chat, written);

-- How far each open conversation has been turned into messages.
CREATE TABLE telegram_cursors (
    conversation INTEGER PRIMARY KEY,
    cursor       TEXT NOT NULL      -- JSON
) STRICT;

-- Trigrams find parts of identifiers, and text in scripts without spaces.
CREATE VIRTUAL TABLE search USING fts5 (
    text, content = entries, content_rowid = id, columnsize = 0, tokenize = 'trigram remove_diacritics 1'
);
CREATE TRIGGER index_entry AFTER INSERT ON entries BEGIN
    INSERT INTO search (rowid, text) VALUES (new.id, new.text);
END;
CREATE TRIGGER reindex_entry AFTER UPDATE OF text ON entries WHEN old.text != new.text BEGIN
    INSERT INTO search (search, rowid, text) VALUES ('delete', old.id, old.text);
    INSERT INTO search (rowid, text) VALUES (new.id, new.text);
END;
CREATE TRIGGER unindex_entry AFTER DELETE ON entries BEGIN
    INSERT INTO search (search, rowid, text) VALUES ('delete', old.id, old.text);
END;

-- The sessions of deleted conversations, which the agent may still list.
CREATE TABLE deleted_sessions (id TEXT PRIMARY KEY) STRICT;
