-- What is derived from the log. `hooktrail rebuild` remakes all of it, but for retired totals.
--
-- Text here is a copy of the content of the record named beside it, and goes when that goes.
-- `folded` is a row's text without letter case, and null where the text is all ASCII.
-- `evidence` is a sum of: 1 event, 2 transcript, 4 wrap, 8 otlp.

CREATE TABLE tool_calls (
    id INTEGER PRIMARY KEY,
    session_id INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    ended_us INTEGER,
    duration_us INTEGER,
    exit_code INTEGER,
    evidence INTEGER NOT NULL,
    summary_record INTEGER,
    reason_record INTEGER,
    reason_run INTEGER,
    rewritten BOOLEAN NOT NULL,
    failed_open BOOLEAN NOT NULL,
    verified BOOLEAN NOT NULL,
    tool_use_id TEXT NOT NULL,
    tool TEXT,
    subagent TEXT,
    mode TEXT,
    outcome TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    hook TEXT,
    summary TEXT,
    reason TEXT,
    -- The paths that a file tool or patch names: folded, each between two line feeds.
    files TEXT,
    folded TEXT
);
CREATE UNIQUE INDEX tool_calls_by_subject ON tool_calls (session_id, subject);
CREATE INDEX tool_calls_by_time ON tool_calls (time_us);
CREATE INDEX tool_calls_blocked ON tool_calls (time_us) WHERE outcome = 'blocked';
CREATE INDEX tool_calls_pending ON tool_calls (session_id) WHERE outcome = 'pending';

-- `id` is 64 times the id of the record that tells most about the run, plus its place in it.
-- A run about a tool call has that call's `session_id` and `subject`.
CREATE TABLE hook_runs (
    id INTEGER PRIMARY KEY,
    session_id INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    duration_us INTEGER,
    exit_code INTEGER,
    evidence INTEGER NOT NULL,
    reason_record INTEGER,
    reason_run INTEGER,
    failed_open BOOLEAN NOT NULL,
    event TEXT NOT NULL,
    hook TEXT,
    verdict TEXT NOT NULL,
    reason TEXT,
    folded TEXT
);
CREATE INDEX hook_runs_by_subject ON hook_runs (session_id, subject);
CREATE INDEX hook_runs_by_time ON hook_runs (time_us);
CREATE INDEX hook_runs_blocking ON hook_runs (time_us) WHERE verdict = 'block';
CREATE INDEX hook_runs_failing ON hook_runs (time_us) WHERE verdict IN ('error', 'timeout');

-- The text of events that are about no tool call: prompts, notifications, last messages.
CREATE TABLE messages (
    record_id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    folded TEXT
);

-- Records that name no call or firing, with the subject that each fits best so far. One that
-- fits none stands alone, under the negative of its id.
CREATE TABLE links (
    record_id INTEGER PRIMARY KEY,
    session_id INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    distance INTEGER
);
CREATE INDEX links_by_subject ON links (session_id, subject);
CREATE INDEX links_by_time ON links (session_id, time_us);

CREATE TABLE session_summaries (
    session_id INTEGER PRIMARY KEY,
    started_us INTEGER NOT NULL,
    last_us INTEGER NOT NULL,
    waiting_since_us INTEGER,
    prompts INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    hook_runs INTEGER NOT NULL,
    hook_us INTEGER NOT NULL,
    -- The first prompt, in `messages`.
    title_record INTEGER,
    state TEXT NOT NULL,
    transcript TEXT NOT NULL,
    model TEXT,
    agent_version TEXT,
    -- JSON: the times from which the columns above are worked out.
    marks TEXT NOT NULL
);
CREATE INDEX session_summaries_by_time ON session_summaries (last_us);
CREATE INDEX session_summaries_waiting ON session_summaries (last_us) WHERE state = 'waiting';

CREATE TABLE device_totals (
    device_id INTEGER PRIMARY KEY,
    last_batch_us INTEGER NOT NULL,
    received INTEGER NOT NULL,
    next_seq INTEGER NOT NULL,
    dropped INTEGER NOT NULL DEFAULT 0,
    unparsed INTEGER NOT NULL DEFAULT 0
);

-- Totals for each hour and each UTC day (`span_s`). Those of rows that retention has removed are
-- `retired`, so a reader adds both kinds up.
CREATE TABLE call_totals (
    span_s INTEGER NOT NULL,
    start_us INTEGER NOT NULL,
    agent TEXT NOT NULL,
    outcome TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    retired BOOLEAN NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (span_s, start_us, agent, outcome, decided_by, retired)
) WITHOUT ROWID;

-- `hook` is empty for runs whose hook no source named. `tally` is JSON.
CREATE TABLE hook_totals (
    span_s INTEGER NOT NULL,
    start_us INTEGER NOT NULL,
    agent TEXT NOT NULL,
    event TEXT NOT NULL,
    hook TEXT NOT NULL,
    retired BOOLEAN NOT NULL,
    tally TEXT NOT NULL,
    PRIMARY KEY (span_s, start_us, agent, event, hook, retired)
) WITHOUT ROWID;
