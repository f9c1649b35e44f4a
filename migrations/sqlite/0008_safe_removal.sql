-- What retention needs to know that its reasons are still true.

-- One row: the time that the collectors have counted for themselves, or 0 before the first start.
-- `doubted_since_us` is set, in that same time, while the clock says otherwise.
CREATE TABLE trusted_time (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    time_us INTEGER NOT NULL,
    doubted_since_us INTEGER
);
INSERT INTO trusted_time (id, time_us) SELECT 1, received_us FROM chain_head;

-- The log had reached `position` by the trusted `time_us`. There are rows only while a wrong clock
-- has left the log's times of receipt in the future.
CREATE TABLE receipt_marks (
    position INTEGER PRIMARY KEY,
    time_us INTEGER NOT NULL
);

-- The keys of each sender's latest batches behind the bridges, so that none is stored again.
CREATE TABLE retired_batches (
    token_id INTEGER NOT NULL,
    batch_key BLOB NOT NULL,
    first_record INTEGER NOT NULL,
    PRIMARY KEY (token_id, batch_key)
) WITHOUT ROWID;
