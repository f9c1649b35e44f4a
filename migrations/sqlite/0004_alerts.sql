-- Findings and alerts hold only facts. Their texts are read from the views when they are shown.

-- `subject` is the call's, or 0. `once_per` is the same, or 0 for what is found once a session.
-- `name` is a kind of secret or an MCP server. A `hidden` finding is of a kind that is switched
-- off, and only feeds others.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time_us INTEGER NOT NULL,
    record_id INTEGER NOT NULL,
    session_id INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    once_per INTEGER NOT NULL,
    kind TEXT NOT NULL,
    sign TEXT NOT NULL,
    name TEXT NOT NULL,
    severity TEXT NOT NULL,
    hidden BOOLEAN NOT NULL,
    state TEXT NOT NULL
);
CREATE UNIQUE INDEX findings_once ON findings (session_id, sign, once_per, name);
CREATE INDEX findings_by_record ON findings (record_id);

-- Digests of the names of the MCP servers that have been called.
CREATE TABLE mcp_servers (
    digest TEXT PRIMARY KEY
);

-- What a rule has noticed. It is judged at `due_us`, which is then cleared; the row stays so that
-- the same thing is not noticed twice. `tally` is set while it counts towards a threshold.
CREATE TABLE alert_hits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    rule TEXT NOT NULL,
    hit_key TEXT NOT NULL,
    noticed_us INTEGER NOT NULL,
    due_us INTEGER,
    tally TEXT,
    time_us INTEGER NOT NULL,
    record_id INTEGER,
    session_id INTEGER,
    subject INTEGER,
    device_id INTEGER,
    item INTEGER,
    cause TEXT NOT NULL,
    name TEXT,
    amount INTEGER
);
CREATE UNIQUE INDEX alert_hits_once ON alert_hits (rule, hit_key);
CREATE INDEX alert_hits_due ON alert_hits (rule, due_us) WHERE due_us IS NOT NULL;
CREATE INDEX alert_hits_counting ON alert_hits (tally, time_us) WHERE tally IS NOT NULL;
CREATE INDEX alert_hits_by_record ON alert_hits (record_id);

-- `tally` is a digest of the rule and group. `hits` reached the threshold, and `repeats` came
-- during the cool-down. `message_id` is the same for every attempt on every channel.
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message_id TEXT NOT NULL,
    rule TEXT NOT NULL,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    state TEXT NOT NULL,
    raised_us INTEGER NOT NULL,
    tally TEXT NOT NULL,
    hits INTEGER NOT NULL,
    repeats INTEGER NOT NULL DEFAULT 0,
    time_us INTEGER NOT NULL,
    record_id INTEGER,
    session_id INTEGER,
    subject INTEGER,
    device_id INTEGER,
    cause TEXT NOT NULL,
    name TEXT,
    amount INTEGER
);
CREATE INDEX alerts_by_tally ON alerts (tally, raised_us);
CREATE INDEX alerts_by_record ON alerts (record_id);

-- The outbox, and what became of it. `next_us` is set while a delivery is pending.
CREATE TABLE alert_deliveries (
    alert_id INTEGER NOT NULL REFERENCES alerts (id) ON DELETE CASCADE,
    channel TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_us INTEGER,
    tried_us INTEGER,
    error TEXT,
    PRIMARY KEY (alert_id, channel)
);
CREATE INDEX alert_deliveries_pending ON alert_deliveries (channel, next_us) WHERE next_us IS NOT NULL;
CREATE INDEX alert_deliveries_tried ON alert_deliveries (channel, tried_us);

-- A receiver's Retry-After.
CREATE TABLE alert_pauses (
    channel TEXT PRIMARY KEY,
    until_us INTEGER NOT NULL
);

CREATE TABLE alert_addresses (
    person_id INTEGER NOT NULL,
    channel TEXT NOT NULL,
    address TEXT NOT NULL,
    PRIMARY KEY (person_id, channel)
);

-- `list` is `alerts`, where `name` is a rule, or `findings`, where it is a kind. `person_id` is 0
-- for everyone.
CREATE TABLE mutes (
    list TEXT NOT NULL,
    name TEXT NOT NULL,
    person_id INTEGER NOT NULL,
    until_us INTEGER NOT NULL,
    PRIMARY KEY (list, name, person_id)
);

INSERT INTO cursors (follower, position) VALUES ('findings', 0);
