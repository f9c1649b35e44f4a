-- What is derived from the log. `hooktrail rebuild` remakes all of it, but for retired totals.
--
-- Text here is a copy of the content of the record named beside it, and goes when that goes.
-- `folded` is a row's text without letter case, and null where the text is all ASCII.
-- `evidence` is a sum of: 1 event, 2 transcript, 4 wrap, 8 otlp.

CREATE TABLE tool_calls (
    id BIGINT PRIMARY KEY,
    session_id BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    time_us BIGINT NOT NULL,
    ended_us BIGINT,
    duration_us BIGINT,
    exit_code BIGINT,
    evidence BIGINT NOT NULL,
    summary_record BIGINT,
    reason_record BIGINT,
    reason_run BIGINT,
    rewritten BOOLEAN NOT NULL,
    failed_open BOOLEAN NOT NULL,
    verified BOOLEAN NOT NULL,
    tool_use_id TEXT COLLATE "C" NOT NULL,
    tool TEXT COLLATE "C",
    subagent TEXT COLLATE "C",
    mode TEXT COLLATE "C",
    outcome TEXT COLLATE "C" NOT NULL,
    decided_by TEXT COLLATE "C" NOT NULL,
    hook TEXT COLLATE "C",
    summary TEXT COLLATE "C",
    reason TEXT COLLATE "C",
    -- The paths that a file tool or patch names: folded, each between two line feeds.
    files TEXT COLLATE "C",
    folded TEXT COLLATE "C"
);
CREATE UNIQUE INDEX tool_calls_by_subject ON tool_calls (session_id, subject);
CREATE INDEX tool_calls_by_time ON tool_calls (time_us);
CREATE INDEX tool_calls_blocked ON tool_calls (time_us) WHERE outcome = 'blocked';
CREATE INDEX tool_calls_pending ON tool_calls (session_id) WHERE outcome = 'pending';

-- `id` is 64 times the id of the record that tells most about the run, plus its place in it.
-- A run about a tool call has that call's `session_id` and `subject`.
CREATE TABLE hook_runs (
    id BIGINT PRIMARY KEY,
    session_id BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    time_us BIGINT NOT NULL,
    duration_us BIGINT,
    exit_code BIGINT,
    evidence BIGINT NOT NULL,
    reason_record BIGINT,
    reason_run BIGINT,
    failed_open BOOLEAN NOT NULL,
    event TEXT COLLATE "C" NOT NULL,
    hook TEXT COLLATE "C",
    verdict TEXT COLLATE "C" NOT NULL,
    reason TEXT COLLATE "C",
    folded TEXT COLLATE "C"
);
CREATE INDEX hook_runs_by_subject ON hook_runs (session_id, subject);
CREATE INDEX hook_runs_by_time ON hook_runs (time_us);
CREATE INDEX hook_runs_blocking ON hook_runs (time_us) WHERE verdict = 'block';
CREATE INDEX hook_runs_failing ON hook_runs (time_us) WHERE verdict IN ('error', 'timeout');

-- The text of events that are about no tool call: prompts, notifications, last messages.
CREATE TABLE messages (
    record_id BIGINT PRIMARY KEY,
    text TEXT COLLATE "C" NOT NULL,
    folded TEXT COLLATE "C"
);

-- Records that name no call or firing, with the subject that each fits best so far. One that
-- fits none stands alone, under the negative of its id.
CREATE TABLE links (
    record_id BIGINT PRIMARY KEY,
    session_id BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    time_us BIGINT NOT NULL,
    distance BIGINT
);
CREATE INDEX links_by_subject ON links (session_id, subject);
CREATE INDEX links_by_time ON links (session_id, time_us);

CREATE TABLE session_summaries (
    session_id BIGINT PRIMARY KEY,
    started_us BIGINT NOT NULL,
    last_us BIGINT NOT NULL,
    waiting_since_us BIGINT,
    prompts BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    blocks BIGINT NOT NULL,
    hook_runs BIGINT NOT NULL,
    hook_us BIGINT NOT NULL,
    -- The first prompt, in `messages`.
    title_record BIGINT,
    state TEXT COLLATE "C" NOT NULL,
    transcript TEXT COLLATE "C" NOT NULL,
    model TEXT COLLATE "C",
    agent_version TEXT COLLATE "C",
    -- JSON: the times from which the columns above are worked out.
    marks TEXT COLLATE "C" NOT NULL
);
CREATE INDEX session_summaries_by_time ON session_summaries (last_us);
CREATE INDEX session_summaries_waiting ON session_summaries (last_us) WHERE state = 'waiting';

CREATE TABLE device_totals (
    device_id BIGINT PRIMARY KEY,
    last_batch_us BIGINT NOT NULL,
    received BIGINT NOT NULL,
    next_seq BIGINT NOT NULL,
    dropped BIGINT NOT NULL DEFAULT 0,
    unparsed BIGINT NOT NULL DEFAULT 0
);

-- Totals for each hour and each UTC day (`span_s`). Those of rows that retention has removed are
-- `retired`, so a reader adds both kinds up.
CREATE TABLE call_totals (
    span_s BIGINT NOT NULL,
    start_us BIGINT NOT NULL,
    agent TEXT COLLATE "C" NOT NULL,
    outcome TEXT COLLATE "C" NOT NULL,
    decided_by TEXT COLLATE "C" NOT NULL,
    retired BOOLEAN NOT NULL,
    calls BIGINT NOT NULL,
    PRIMARY KEY (span_s, start_us, agent, outcome, decided_by, retired)
);

-- `hook` is empty for runs whose hook no source named. `tally` is JSON.
CREATE TABLE hook_totals (
    span_s BIGINT NOT NULL,
    start_us BIGINT NOT NULL,
    agent TEXT COLLATE "C" NOT NULL,
    event TEXT COLLATE "C" NOT NULL,
    hook TEXT COLLATE "C" NOT NULL,
    retired BOOLEAN NOT NULL,
    tally TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (span_s, start_us, agent, event, hook, retired)
);
