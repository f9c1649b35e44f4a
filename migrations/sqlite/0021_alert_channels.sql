-- Each channel's latest attempt. It outlives its message, which may be muted, skipped or expire.
CREATE TABLE alert_channels (
    channel TEXT PRIMARY KEY,
    tried_us INTEGER NOT NULL,
    error TEXT
);

-- A message that was skipped at a later turn than its first had failed before.
INSERT INTO alert_channels (channel, tried_us, error)
SELECT channel, tried_us, error FROM (
    SELECT channel, tried_us, error,
           ROW_NUMBER() OVER (PARTITION BY channel ORDER BY tried_us DESC) AS place
    FROM alert_deliveries WHERE tried_us IS NOT NULL AND (state <> 'skipped' OR attempts > 1)
) AS attempts WHERE place = 1;

-- While this is set, `next_us` is the end of a collector's lease, and not of a pause.
ALTER TABLE alert_deliveries ADD COLUMN is_being_sent BOOLEAN NOT NULL DEFAULT FALSE;

-- The recent presses of a Test button: they are counted, and shown to whoever made them. `state` is
-- that of a delivery.
CREATE TABLE alert_tests (
    message_id TEXT PRIMARY KEY,
    token_id INTEGER NOT NULL,
    channel TEXT NOT NULL,
    tested_us INTEGER NOT NULL,
    state TEXT NOT NULL,
    error TEXT
);
