-- A draft, or an entry of the editor's history, can be a command for the shell.
ALTER TABLE conversations ADD COLUMN is_draft_shell INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE prompts ADD COLUMN is_shell INTEGER NOT NULL DEFAULT FALSE;

-- What needs the user overtakes the rest. The values are those of `Urgency`.
ALTER TABLE telegram_messages ADD COLUMN urgency INTEGER NOT NULL DEFAULT 2;

-- A topic stays its conversation's for good, so that a message there can never reach another.
CREATE TABLE telegram_topics (
    chat         INTEGER NOT NULL,
    thread       INTEGER NOT NULL,
    conversation INTEGER NOT NULL,
    name         TEXT NOT NULL,
    is_lost      INTEGER NOT NULL DEFAULT FALSE,  -- Telegram has said that it is gone
    PRIMARY KEY (chat, thread)
) STRICT;
