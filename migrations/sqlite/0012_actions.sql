-- What calls do, as views. Their text is a copy of records' content, and goes when that goes.

-- Each name once for each way in which it is used. `kind` is an `EntityKind`. A row goes with its
-- last sighting. `folded` is the name without letter case, and null where that is all ASCII.
CREATE TABLE entities (
    id INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,
    name TEXT NOT NULL,
    detail TEXT NOT NULL,
    folded TEXT
);
CREATE INDEX entities_by_name ON entities (kind, name);

-- `item_id` is a call's id, or the negative id of a record that is part of no call, such as a
-- prompt. The ends of the index by entity are its first and last sight.
CREATE TABLE sightings (
    item_id INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    entity_id INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    session_id INTEGER NOT NULL,
    PRIMARY KEY (item_id, kind, entity_id)
) WITHOUT ROWID;
CREATE INDEX sightings_by_entity ON sightings (entity_id, time_us, session_id, item_id);

-- One row. The records up to `backlog_end` were taken in by a release that kept no sightings, and
-- are yet to be analysed. `followed_to` shows when such a release has moved the views on.
CREATE TABLE analysis_progress (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    backlog_end INTEGER NOT NULL,
    followed_to INTEGER NOT NULL
);
INSERT INTO analysis_progress (id, backlog_end, followed_to)
SELECT 1, position, position FROM cursors WHERE follower = 'views';
