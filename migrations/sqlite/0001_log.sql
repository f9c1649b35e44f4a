-- Who may write and read, and the log. Times are microseconds since the Unix epoch.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded TEXT NOT NULL
);

CREATE TABLE aliases (
    alias TEXT PRIMARY KEY,
    person_id INTEGER NOT NULL REFERENCES people (id)
);

CREATE TABLE devices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people (id),
    account TEXT NOT NULL,
    host TEXT NOT NULL,
    os TEXT NOT NULL,
    shim_version TEXT NOT NULL,
    enrolled_us INTEGER NOT NULL,
    -- The rest is from the latest check-in. `agents` is JSON.
    checked_in_us INTEGER,
    agents TEXT NOT NULL DEFAULT '[]',
    backlog_records INTEGER NOT NULL DEFAULT 0,
    backlog_bytes INTEGER NOT NULL DEFAULT 0,
    settled_seq INTEGER NOT NULL DEFAULT 0,
    clock_offset_us INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    device_id INTEGER REFERENCES devices (id),
    person_id INTEGER REFERENCES people (id),
    created_us INTEGER NOT NULL,
    expires_us INTEGER,
    revoked_us INTEGER
);
CREATE INDEX tokens_by_device ON tokens (device_id);

-- `device_id` is null until a device reports the session. What a device sends outside any
-- session goes under an empty `external_id`.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    external_id TEXT NOT NULL,
    device_id INTEGER REFERENCES devices (id),
    person_id INTEGER REFERENCES people (id),
    host TEXT,
    project TEXT,
    project_folded TEXT
);
CREATE INDEX sessions_by_external_id ON sessions (external_id, device_id);
CREATE INDEX sessions_by_person ON sessions (person_id);

-- One row. Whoever appends locks it, so positions commit in order.
CREATE TABLE chain_head (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    last_record INTEGER NOT NULL,
    received_us INTEGER NOT NULL,
    hash BLOB
);
INSERT INTO chain_head (id, last_record, received_us) VALUES (1, 0, 0);

-- The links of the chain. A batch holds the records from `first_record` on, and `leaves` has
-- 32 bytes for each. `token_id` is 0 for what the collector itself appends.
CREATE TABLE batches (
    first_record INTEGER PRIMARY KEY,
    record_count INTEGER NOT NULL,
    received_us INTEGER NOT NULL,
    token_id INTEGER NOT NULL,
    device_id INTEGER,
    first_seq INTEGER,
    seq_count INTEGER,
    batch_key BLOB NOT NULL,
    root BLOB NOT NULL,
    hash BLOB NOT NULL,
    leaves BLOB
);
CREATE UNIQUE INDEX batches_by_key ON batches (token_id, batch_key);
CREATE INDEX batches_by_time ON batches (received_us);

-- Facts: ids, names, codes and times. `id` is the position in the log. `subject` is the same for
-- the records about one tool call or one firing of hooks. Evidence with no `device_id` came under
-- a shared token and is unverified. `time_us` is never later than the time of receipt.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    time_us INTEGER NOT NULL,
    session_id INTEGER,
    device_id INTEGER,
    subject INTEGER,
    kind TEXT NOT NULL,
    event TEXT,
    tool TEXT,
    mode TEXT,
    facts TEXT NOT NULL,
    content_digest BLOB NOT NULL
);
CREATE INDEX records_by_subject ON records (session_id, subject);

-- Content: all free text. `body` is a format byte, the salt and the compressed record.
CREATE TABLE contents (
    record_id INTEGER PRIMARY KEY,
    body BLOB NOT NULL
);

-- The last record that each follower of the log has dealt with.
CREATE TABLE cursors (
    follower TEXT PRIMARY KEY,
    position INTEGER NOT NULL
);
INSERT INTO cursors (follower, position) VALUES ('views', 0);
