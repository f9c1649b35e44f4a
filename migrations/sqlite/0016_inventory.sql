-- What configures each device's agents, as of its latest reports. A source is a file or a folder.
-- Its items are the device's present state, so they outlive the record that reported them, which
-- `is_expired` then says, for as long as the device can still report.
CREATE TABLE inventory_sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    device_id INTEGER NOT NULL,
    source TEXT NOT NULL,
    agent TEXT NOT NULL,
    scope TEXT NOT NULL,
    project TEXT,
    file TEXT NOT NULL,
    state TEXT NOT NULL,
    record_id INTEGER NOT NULL,
    reported_us INTEGER NOT NULL,
    is_expired BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX inventory_sources_by_device ON inventory_sources (device_id, source);
CREATE INDEX inventory_sources_by_record ON inventory_sources (record_id);
CREATE INDEX inventory_sources_expired ON inventory_sources (device_id) WHERE is_expired;
CREATE INDEX inventory_sources_unread ON inventory_sources (device_id) WHERE state <> 'read';

-- `traits` has a blank on both sides of each word. `added_us` is null for what the device had from
-- its first report on.
CREATE TABLE inventory_items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source_id INTEGER NOT NULL,
    item_key TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    project TEXT,
    detail TEXT NOT NULL,
    digest TEXT NOT NULL,
    local_digest TEXT NOT NULL,
    traits TEXT NOT NULL,
    added_us INTEGER,
    changed_us INTEGER NOT NULL
);
CREATE UNIQUE INDEX inventory_items_by_source ON inventory_items (source_id, item_key);
CREATE INDEX inventory_items_by_kind ON inventory_items (kind, name, source_id, added_us);

-- A change goes with the content of the record that told of it. `gained` has its new traits.
CREATE TABLE inventory_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record_id INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    device_id INTEGER NOT NULL,
    agent TEXT NOT NULL,
    change TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    project TEXT,
    file TEXT NOT NULL,
    detail TEXT NOT NULL,
    digest TEXT NOT NULL,
    earlier_detail TEXT,
    earlier_digest TEXT,
    traits TEXT NOT NULL,
    gained TEXT NOT NULL
);
CREATE INDEX inventory_changes_by_record ON inventory_changes (record_id);
CREATE INDEX inventory_changes_by_time ON inventory_changes (time_us, id);
CREATE INDEX inventory_changes_by_device ON inventory_changes (device_id, time_us);

-- One version of one hook on one device, with its runs. `reported_flaw` is what the shim saw, and
-- `flaw` what holds once the runs are weighed. `missed` counts the events that should have run it
-- since it last ran. A version that has ended goes with the content of the record `ended_by`.
CREATE TABLE hook_versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    device_id INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    item_key TEXT NOT NULL,
    agent TEXT NOT NULL,
    project TEXT,
    name TEXT NOT NULL,
    event TEXT NOT NULL,
    matcher TEXT NOT NULL,
    digest TEXT NOT NULL,
    is_guard BOOLEAN NOT NULL,
    is_timed BOOLEAN NOT NULL,
    reported_flaw TEXT,
    flaw TEXT,
    since_us INTEGER NOT NULL,
    until_us INTEGER,
    ended_by INTEGER,
    last_run_us INTEGER,
    runs INTEGER NOT NULL DEFAULT 0,
    missed INTEGER NOT NULL DEFAULT 0,
    exits_one INTEGER NOT NULL DEFAULT 0,
    decisions INTEGER NOT NULL DEFAULT 0,
    tally TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX hook_versions_by_device ON hook_versions (device_id, name);
CREATE INDEX hook_versions_by_name ON hook_versions (name, digest);
CREATE UNIQUE INDEX hook_versions_in_use ON hook_versions (source_id, item_key) WHERE until_us IS NULL;
CREATE INDEX hook_versions_ended ON hook_versions (ended_by) WHERE ended_by IS NOT NULL;
CREATE INDEX hook_versions_flawed ON hook_versions (device_id) WHERE flaw IS NOT NULL AND until_us IS NULL;

-- An empty column asks for nothing. `digests` are those that are approved, with blanks between them.
CREATE TABLE required_hooks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    event TEXT NOT NULL,
    matcher TEXT NOT NULL,
    digests TEXT NOT NULL,
    created_us INTEGER NOT NULL
);
