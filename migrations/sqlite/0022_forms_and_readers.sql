-- A form that has been sent. `digest` is keyed, and `answer` is sealed with a key that is not here.
CREATE TABLE form_receipts (
    digest BLOB PRIMARY KEY,
    taken_us INTEGER NOT NULL,
    answered_us INTEGER,
    answer BLOB
);
CREATE INDEX form_receipts_by_age ON form_receipts (taken_us);
CREATE INDEX form_receipts_with_answers ON form_receipts (answered_us) WHERE answer IS NOT NULL;

-- The reader of the audit entry `record_id` saw the session `block * 63 + n` for each bit n.
-- `is_chained` says that the log itself tells of these bits.
CREATE TABLE session_views (
    record_id INTEGER NOT NULL,
    block INTEGER NOT NULL,
    bits INTEGER NOT NULL,
    is_chained BOOLEAN NOT NULL,
    PRIMARY KEY (record_id, block)
) WITHOUT ROWID;
CREATE INDEX session_views_by_block ON session_views (block, bits);
CREATE INDEX session_views_unchained ON session_views (record_id, block) WHERE NOT is_chained;

-- What finds the readers of a session that has gone, for as long as their entries are kept.
CREATE TABLE expired_sessions (
    id INTEGER PRIMARY KEY,
    external_id TEXT NOT NULL,
    person_id INTEGER,
    device_id INTEGER
);

-- The latest verifications. `running` is 1 or null, so that only one can run. `outcome` is JSON.
CREATE TABLE verifications (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    running INTEGER UNIQUE,
    token_id INTEGER,
    started_us INTEGER NOT NULL,
    reported_us INTEGER NOT NULL,
    after_record INTEGER NOT NULL,
    reached INTEGER NOT NULL,
    last_record INTEGER NOT NULL,
    outcome TEXT
);

-- Tokens that were given no name all had that of their role.
UPDATE tokens SET name = name || ' #' || CAST(id AS TEXT)
WHERE name = role AND device_id IS NULL AND id NOT IN (SELECT token_id FROM accounts);
