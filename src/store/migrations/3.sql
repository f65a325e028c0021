-- A draft, or an entry of the editor's history, can be a command for the shell.
ALTER TABLE conversations ADD COLUMN is_draft_shell INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE prompts ADD COLUMN is_shell INTEGER NOT NULL DEFAULT FALSE;
