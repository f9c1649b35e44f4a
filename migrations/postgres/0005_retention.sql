-- Retention and proof. Nothing here is believed without a signature: see docs/proof.md.

-- Where the log's signed entries are.
CREATE TABLE signed_entries (
    record_id BIGINT PRIMARY KEY,
    action TEXT COLLATE "C" NOT NULL
);

-- Which signed entries tell of removals in each block of 4,096 records.
CREATE TABLE removals (
    block BIGINT NOT NULL,
    entry_id BIGINT NOT NULL,
    PRIMARY KEY (block, entry_id)
);
CREATE INDEX removals_by_entry ON removals (entry_id);

-- Each stands in the chain for a run of batches of which nothing is left. Hashes are in hex.
CREATE TABLE bridges (
    last_record BIGINT PRIMARY KEY,
    first_record BIGINT NOT NULL,
    previous TEXT COLLATE "C" NOT NULL,
    hash TEXT COLLATE "C" NOT NULL,
    public_key TEXT COLLATE "C" NOT NULL,
    signature TEXT COLLATE "C" NOT NULL
);
CREATE INDEX batches_emptied ON batches (first_record) WHERE leaves IS NULL;

-- What the batches behind the bridges added to `device_totals`, for a rebuild to start from.
CREATE TABLE retired_device_totals (
    device_id BIGINT PRIMARY KEY,
    last_batch_us BIGINT NOT NULL,
    received BIGINT NOT NULL,
    next_seq BIGINT NOT NULL
);

-- The holds in force. `target` is JSON, and `id` is the position of the entry that placed it.
CREATE TABLE holds (
    id BIGINT PRIMARY KEY,
    target TEXT COLLATE "C" NOT NULL,
    reason TEXT COLLATE "C" NOT NULL,
    placed_by TEXT COLLATE "C" NOT NULL,
    placed_us BIGINT NOT NULL,
    salt TEXT COLLATE "C" NOT NULL
);

-- How far the records have been looked at for each lifetime, under the rules and holds that
-- `basis` is a digest of. The lifetime 0 is the cap on size.
CREATE TABLE retention_sweeps (
    lifetime_us BIGINT PRIMARY KEY,
    basis TEXT COLLATE "C" NOT NULL,
    position BIGINT NOT NULL
);
