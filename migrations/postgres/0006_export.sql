-- Where each export is in the log, and what it could not deliver.

-- `position` is the last record dealt with. What retention had removed up to `created_after`, the
-- log's end when the export was added, is no gap. Until `busy_until_us` the export is left alone:
-- `holder` is sending, or, without one, the next attempt is not due.
CREATE TABLE exports (
    name TEXT COLLATE "C" PRIMARY KEY,
    position BIGINT NOT NULL,
    created_after BIGINT NOT NULL,
    holder TEXT COLLATE "C",
    busy_until_us BIGINT NOT NULL DEFAULT 0,
    sent BIGINT NOT NULL DEFAULT 0,
    sent_us BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    error TEXT COLLATE "C",
    error_us BIGINT
);

-- Calls that were still pending when an export passed their records.
CREATE TABLE export_pending (
    export TEXT COLLATE "C" NOT NULL,
    session_id BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    PRIMARY KEY (export, session_id, subject)
);

-- `lost` items between `first_record` and `last_record` did not reach the receiver whole.
CREATE TABLE export_gaps (
    export TEXT COLLATE "C" NOT NULL,
    cause TEXT COLLATE "C" NOT NULL,
    first_record BIGINT NOT NULL,
    last_record BIGINT NOT NULL,
    lost BIGINT NOT NULL,
    noticed_us BIGINT NOT NULL,
    PRIMARY KEY (export, cause, noticed_us)
);
