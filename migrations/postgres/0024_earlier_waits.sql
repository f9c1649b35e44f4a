-- The calls that earlier releases stored have no waits yet. As a backlog, they get them in the
-- background, and searches say meanwhile what they could not read.
UPDATE analysis_progress
SET backlog_end = (SELECT position FROM cursors WHERE follower = 'views')
WHERE NOT EXISTS (SELECT 1 FROM tool_calls WHERE asked_us IS NOT NULL);
