-- Findings group into problems. `fingerprint` is a digest of what a problem's findings share.
-- Its state and its counts are read from them. `resolution_id` is the entry of its history that
-- resolved it last, and `assignee_id` is a token.
CREATE TABLE problems (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL UNIQUE,
    rule TEXT NOT NULL,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    resolution_id INTEGER,
    assignee_id INTEGER
);
CREATE INDEX problems_by_rule ON problems (rule);

-- `entry_id` is the entry that gave a finding its state, and `earlier_state` what undoing that
-- gives it back. The collector groups the stored findings when it starts.
ALTER TABLE findings ADD COLUMN problem_id INTEGER;
ALTER TABLE findings ADD COLUMN entry_id INTEGER;
ALTER TABLE findings ADD COLUMN earlier_state TEXT;
CREATE INDEX findings_by_problem ON findings (problem_id, time_us, id) WHERE problem_id IS NOT NULL;
CREATE INDEX findings_by_problem_and_state ON findings (problem_id, state) WHERE problem_id IS NOT NULL;
CREATE INDEX findings_ungrouped ON findings (id) WHERE problem_id IS NULL AND NOT hidden;

-- `actor_id` and `assignee_id` are tokens. `findings` is how many the entry changed. A comment's
-- `text` goes with the content of `record_id`, the latest occurrence that its author could see.
CREATE TABLE problem_history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    problem_id INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    event TEXT NOT NULL,
    actor_id INTEGER,
    assignee_id INTEGER,
    findings INTEGER NOT NULL,
    record_id INTEGER,
    text TEXT
);
CREATE INDEX problem_history_by_problem ON problem_history (problem_id, id);
CREATE INDEX problem_comments_by_record ON problem_history (record_id) WHERE text IS NOT NULL;

-- Each state that a finding has had, for exports. It goes out with the record at `position`.
CREATE TABLE finding_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    is_first BOOLEAN NOT NULL,
    state TEXT NOT NULL,
    resolution TEXT,
    actor_id INTEGER
);
CREATE INDEX finding_changes_by_position ON finding_changes (position, id);
CREATE INDEX finding_changes_by_finding ON finding_changes (finding_id);

-- An exception covers the problem with its `fingerprint`. Without one it covers every problem of
-- its rule that is no graver than `severity`. `owner_id` is a token.
CREATE TABLE exceptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    rule TEXT NOT NULL,
    title TEXT NOT NULL,
    severity TEXT NOT NULL,
    fingerprint TEXT,
    filter TEXT NOT NULL,
    reason TEXT,
    owner_id INTEGER NOT NULL,
    created_us INTEGER NOT NULL,
    expires_us INTEGER NOT NULL,
    covered INTEGER NOT NULL DEFAULT 0
);

-- A mute of findings covers none graver than `severity`. `since_us` is when a mute was set.
ALTER TABLE mutes ADD COLUMN severity TEXT;
ALTER TABLE mutes ADD COLUMN since_us INTEGER NOT NULL DEFAULT 0;
UPDATE mutes SET severity = 'high' WHERE list = 'findings';
