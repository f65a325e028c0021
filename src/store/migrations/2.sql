-- A tab is a conversation, with a draft, a mode and a model of its own.
ALTER TABLE conversations ADD COLUMN tab INTEGER;  -- orders the tabs; NULL when closed
ALTER TABLE conversations ADD COLUMN draft TEXT NOT NULL DEFAULT '';

-- `projects.conversation` now stays set after a tab closes, so that the project's next tab finds the draft.
INSERT INTO conversations (project, updated, record)
SELECT path, last_used, '{}' FROM projects
WHERE draft != '' AND NOT EXISTS (SELECT 1 FROM conversations WHERE project = path);
UPDATE projects SET conversation = (SELECT id FROM conversations WHERE project = path ORDER BY updated DESC LIMIT 1)
WHERE conversation IS NULL;

UPDATE conversations SET tab = projects.tab, draft = projects.draft
FROM projects WHERE projects.conversation = conversations.id;
UPDATE conversations SET record = json_set(record, '$.choices', preferences -> 'choices')
FROM projects
WHERE path = project AND json_valid(record) AND iif(json_valid(preferences), preferences -> 'choices', NULL) NOT NULL;

ALTER TABLE projects DROP COLUMN tab;
ALTER TABLE projects DROP COLUMN draft;
CREATE INDEX open_conversations ON conversations (tab) WHERE tab NOT NULL;
CREATE INDEX prompts_by_conversation ON prompts (conversation);

-- Search reads the entries themselves. An index of them could not be written or purged in short steps.
DROP TRIGGER index_entry;
DROP TRIGGER reindex_entry;
DROP TRIGGER unindex_entry;
DROP TABLE search;

-- Conversations that are deleted, and whose text is still being erased.
CREATE TABLE purges (conversation INTEGER PRIMARY KEY) STRICT;
