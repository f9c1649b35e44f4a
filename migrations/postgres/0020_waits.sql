-- When a person was asked about a call, how long they took where that is known, and the subagent
-- that the call started. `hooktrail rebuild` fills them in for earlier calls.
ALTER TABLE tool_calls ADD COLUMN asked_us BIGINT;
ALTER TABLE tool_calls ADD COLUMN wait_us BIGINT;
ALTER TABLE tool_calls ADD COLUMN delegate TEXT;
CREATE INDEX tool_calls_asked ON tool_calls (time_us) WHERE asked_us IS NOT NULL;

-- From this time on the session counts as silent, whatever its `state`.
ALTER TABLE session_summaries ADD COLUMN silent_from_us BIGINT NOT NULL DEFAULT 9223372036854775807;
UPDATE session_summaries
SET silent_from_us = last_us + CASE state WHEN 'idle' THEN 86400000000 ELSE 1800000000 END
WHERE state <> 'ended';
