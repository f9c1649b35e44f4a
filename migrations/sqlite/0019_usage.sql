-- Tokens, and what each session ran under. These are views: `hooktrail rebuild` remakes them.

-- Each record that names a model, a version or a sandbox, or is a prompt. A value holds until the
-- next row that has one. `subagent` is empty for the session's own thread.
CREATE TABLE session_settings (
    session_id INTEGER NOT NULL,
    subagent TEXT NOT NULL,
    time_us INTEGER NOT NULL,
    record_id INTEGER NOT NULL,
    verified BOOLEAN NOT NULL,
    is_prompt BOOLEAN NOT NULL,
    model TEXT,
    version TEXT,
    sandbox TEXT,
    PRIMARY KEY (session_id, subagent, time_us, record_id)
) WITHOUT ROWID;

-- One session's tokens of one model in one hour, as one source tells them. `time_us` is that of
-- the last request, and `record_id` is the last record. Each request had to read more than
-- `context` tokens. Of a thread's two sources, only one is `counted`.
CREATE TABLE usage_totals (
    id INTEGER PRIMARY KEY,
    session_id INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    record_id INTEGER NOT NULL,
    context INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    is_telemetry BOOLEAN NOT NULL,
    counted BOOLEAN NOT NULL,
    model TEXT NOT NULL
);
CREATE INDEX usage_totals_by_session ON usage_totals (session_id);
CREATE INDEX usage_totals_by_thread ON usage_totals (thread);
CREATE INDEX usage_totals_by_time ON usage_totals (time_us);

-- Each request once, with what it has added to which total.
CREATE TABLE usage_requests (
    id INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    total_id INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    in_subagent BOOLEAN NOT NULL,
    PRIMARY KEY (id, attempt)
) WITHOUT ROWID;
CREATE INDEX usage_requests_by_total ON usage_requests (total_id);

-- What earlier releases have stored.
INSERT INTO session_settings
SELECT session_id, COALESCE(facts ->> 'subagent', ''), time_us, id, device_id IS NOT NULL,
       facts LIKE '%"signal":"prompted"%',
       facts ->> 'model',
       facts ->> 'version',
       facts ->> 'sandbox'
FROM records
WHERE session_id IS NOT NULL AND id <= (SELECT position FROM cursors WHERE follower = 'views')
  AND (facts LIKE '%"signal":"prompted"%' OR facts LIKE '%"model":%' OR facts LIKE '%"version":%'
       OR facts LIKE '%"sandbox":%')
  AND json_valid(facts);
