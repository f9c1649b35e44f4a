-- Who ought to be reporting, and who is.

-- `hooks_off` and `uninstalled` follow from `agents`, and `shim_rank` orders `shim_version`. They are
-- stored so that counting a fleet parses nothing.
ALTER TABLE devices ADD COLUMN hooks_off BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE devices ADD COLUMN uninstalled BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE devices ADD COLUMN shim_rank INTEGER;
-- The latest turn that an agent finished with no hook reporting it.
ALTER TABLE devices ADD COLUMN unrecorded_agent TEXT;
ALTER TABLE devices ADD COLUMN unrecorded_us INTEGER;
-- It was set up by a CI job.
ALTER TABLE devices ADD COLUMN in_ci BOOLEAN NOT NULL DEFAULT FALSE;
-- A newer device stands for the same machine, and this one has not checked in since.
ALTER TABLE devices ADD COLUMN replaced BOOLEAN NOT NULL DEFAULT FALSE;
-- `installation` is a random name for the managed install on its machine. The device of that install
-- itself, and of no account, is a `whole_machine`.
ALTER TABLE devices ADD COLUMN installation TEXT;
ALTER TABLE devices ADD COLUMN whole_machine BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX devices_by_installation ON devices (installation) WHERE installation IS NOT NULL;
CREATE INDEX devices_by_person ON devices (person_id, host);

UPDATE devices SET
    hooks_off = replace(replace(agents, '"hooks":"installed"', ''), '"hooks":"managed"', '') LIKE '%"hooks":"%',
    uninstalled = agents LIKE '%"hooks":"uninstalled"%',
    shim_rank = CASE WHEN shim_version = '0.1.0' THEN 1000000 END;

UPDATE devices SET replaced = TRUE
WHERE uninstalled AND EXISTS (
    SELECT 1 FROM devices later
    WHERE later.person_id = devices.person_id AND later.id > devices.id
      AND later.account = devices.account AND later.host = devices.host);

-- With these columns, a device's token is read from the index alone.
DROP INDEX tokens_by_device;
CREATE INDEX tokens_by_device ON tokens (device_id, expires_us, revoked_us);

-- `identifier` is the email, or else the first account. All but `name` and `team` are folded, and
-- `accounts` and `hosts` have one value a line.
CREATE TABLE roster (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    identifier TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    team TEXT NOT NULL,
    email TEXT,
    accounts TEXT NOT NULL,
    hosts TEXT NOT NULL
);

-- One row for each person on the roster, and for each other one with a machine in service. It is
-- derived, and kept up by a job. `machines` is JSON.
CREATE TABLE coverage (
    id INTEGER PRIMARY KEY,
    roster_id INTEGER,
    person_id INTEGER,
    state TEXT NOT NULL,
    machines TEXT NOT NULL,
    noticed_us INTEGER NOT NULL
);
CREATE INDEX coverage_by_state ON coverage (state, roster_id);
CREATE INDEX coverage_by_time ON coverage (noticed_us, id, state);

-- How many of a device's records were lost when somebody last acknowledged that.
CREATE TABLE acknowledged_gaps (
    device_id INTEGER PRIMARY KEY,
    dropped INTEGER NOT NULL,
    unparsed INTEGER NOT NULL,
    missing INTEGER NOT NULL
);
