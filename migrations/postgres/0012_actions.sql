-- What calls do, as views. Their text is a copy of records' content, and goes when that goes.

-- Each name once for each way in which it is used. `kind` is an `EntityKind`. A row goes with its
-- last sighting. `folded` is the name without letter case, and null where that is all ASCII.
CREATE TABLE entities (
    id BIGINT PRIMARY KEY,
    kind BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    detail TEXT COLLATE "C" NOT NULL,
    folded TEXT COLLATE "C"
);
CREATE INDEX entities_by_name ON entities (kind, name);

-- `item_id` is a call's id, or the negative id of a record that is part of no call, such as a
-- prompt. The ends of the index by entity are its first and last sight.
CREATE TABLE sightings (
    item_id BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    entity_id BIGINT NOT NULL,
    time_us BIGINT NOT NULL,
    session_id BIGINT NOT NULL,
    PRIMARY KEY (item_id, kind, entity_id)
);
CREATE INDEX sightings_by_entity ON sightings (entity_id, time_us, session_id, item_id);

-- One row. The records up to `backlog_end` were taken in by a release that kept no sightings, and
-- are yet to be analysed. `followed_to` shows when such a release has moved the views on.
CREATE TABLE analysis_progress (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    backlog_end BIGINT NOT NULL,
    followed_to BIGINT NOT NULL
);
INSERT INTO analysis_progress (id, backlog_end, followed_to)
SELECT 1, position, position FROM cursors WHERE follower = 'views';
