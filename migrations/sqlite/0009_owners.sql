-- A claimed name proves nothing.

-- A stand-in holds what was only sent under a name. It has no alias and no token, so nobody is it.
ALTER TABLE people ADD COLUMN stand_in BOOLEAN NOT NULL DEFAULT FALSE;
CREATE UNIQUE INDEX stand_ins_by_name ON people (folded) WHERE stand_in;

-- `basis` is why the device has its person. `filed_as` is the alias that it enrolled under, by
-- which filters and holds find it whoever owns it.
ALTER TABLE devices ADD COLUMN basis TEXT NOT NULL DEFAULT 'name';
ALTER TABLE devices ADD COLUMN filed_as TEXT NOT NULL DEFAULT '';
CREATE INDEX devices_by_filed_as ON devices (filed_as);
CREATE INDEX sessions_of_device ON sessions (device_id);

-- An admin has said that the account names which come with this token are people's own.
ALTER TABLE tokens ADD COLUMN managed BOOLEAN NOT NULL DEFAULT FALSE;

-- `digest` is the SHA-256 of a code with which a person claims one machine.
CREATE TABLE claim_codes (
    person_id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL,
    expires_us INTEGER NOT NULL
);

-- What it takes to undo each merge. `alias` is the folded `name`, and `moved` is JSON.
CREATE TABLE merges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    alias TEXT NOT NULL,
    moved TEXT NOT NULL
);

-- Everything goes to stand-ins, but for the erased, who have no alias. The collector then reads
-- the log, which SQL cannot, and gives back what that proves.
INSERT INTO people (name, folded, stand_in)
SELECT MIN(name), folded, TRUE FROM people
WHERE id IN (SELECT person_id FROM aliases)
  AND id IN (SELECT person_id FROM devices UNION SELECT person_id FROM sessions)
GROUP BY folded;

UPDATE devices SET person_id = stand.id, filed_as = stand.folded
FROM people named JOIN people stand ON stand.stand_in AND stand.folded = named.folded
WHERE named.id = devices.person_id AND named.id IN (SELECT person_id FROM aliases);

UPDATE sessions SET person_id = stand.id
FROM people named JOIN people stand ON stand.stand_in AND stand.folded = named.folded
WHERE named.id = sessions.person_id AND named.id IN (SELECT person_id FROM aliases);

INSERT INTO settings (name, value)
SELECT 'owners_unsettled', 'yes' WHERE EXISTS (SELECT 1 FROM people);
