-- Retention and proof. Nothing here is believed without a signature: see docs/proof.md.

-- Where the log's signed entries are.
CREATE TABLE signed_entries (
    record_id INTEGER PRIMARY KEY,
    action TEXT NOT NULL
);

-- Which signed entries tell of removals in each block of 4,096 records.
CREATE TABLE removals (
    block INTEGER NOT NULL,
    entry_id INTEGER NOT NULL,
    PRIMARY KEY (block, entry_id)
) WITHOUT ROWID;
CREATE INDEX removals_by_entry ON removals (entry_id);

-- Each stands in the chain for a run of batches of which nothing is left. Hashes are in hex.
CREATE TABLE bridges (
    last_record INTEGER PRIMARY KEY,
    first_record INTEGER NOT NULL,
    previous TEXT NOT NULL,
    hash TEXT NOT NULL,
    public_key TEXT NOT NULL,
    signature TEXT NOT NULL
);
CREATE INDEX batches_emptied ON batches (first_record) WHERE leaves IS NULL;

-- What the batches behind the bridges added to `device_totals`, for a rebuild to start from.
CREATE TABLE retired_device_totals (
    device_id INTEGER PRIMARY KEY,
    last_batch_us INTEGER NOT NULL,
    received INTEGER NOT NULL,
    next_seq INTEGER NOT NULL
);

-- The holds in force. `target` is JSON, and `id` is the position of the entry that placed it.
CREATE TABLE holds (
    id INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    reason TEXT NOT NULL,
    placed_by TEXT NOT NULL,
    placed_us INTEGER NOT NULL,
    salt TEXT NOT NULL
);

-- How far the records have been looked at for each lifetime, under the rules and holds that
-- `basis` is a digest of. The lifetime 0 is the cap on size.
CREATE TABLE retention_sweeps (
    lifetime_us INTEGER PRIMARY KEY,
    basis TEXT NOT NULL,
    position INTEGER NOT NULL
);
