-- Where each export is in the log, and what it could not deliver.

-- `position` is the last record dealt with. What retention had removed up to `created_after`, the
-- log's end when the export was added, is no gap. Until `busy_until_us` the export is left alone:
-- `holder` is sending, or, without one, the next attempt is not due.
CREATE TABLE exports (
    name TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    created_after INTEGER NOT NULL,
    holder TEXT,
    busy_until_us INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0,
    sent_us INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    error_us INTEGER
);

-- Calls that were still pending when an export passed their records.
CREATE TABLE export_pending (
    export TEXT NOT NULL,
    session_id INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    PRIMARY KEY (export, session_id, subject)
) WITHOUT ROWID;

-- `lost` items between `first_record` and `last_record` did not reach the receiver whole.
CREATE TABLE export_gaps (
    export TEXT NOT NULL,
    cause TEXT NOT NULL,
    first_record INTEGER NOT NULL,
    last_record INTEGER NOT NULL,
    lost INTEGER NOT NULL,
    noticed_us INTEGER NOT NULL,
    PRIMARY KEY (export, cause, noticed_us)
) WITHOUT ROWID;
