-- Records that a follower of the log has passed over, because they made it fail. With `retry`, the
-- follower is asked to try once more. A row holds no text of its record, and goes with it.
CREATE TABLE set_aside (
    record_id BIGINT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    follower TEXT COLLATE "C" NOT NULL,
    cause TEXT COLLATE "C" NOT NULL,
    noticed_us BIGINT NOT NULL,
    retry BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (record_id, follower)
);
