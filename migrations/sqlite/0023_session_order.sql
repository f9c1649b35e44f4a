-- With these, what is near a record is found without reading its whole session. A transcript's
-- times need not be the events', so its rows are also found in order of arrival.
CREATE INDEX records_by_session_time ON records (session_id, time_us);
CREATE INDEX transcripts_by_session ON records (session_id, id) WHERE kind = 'transcript';
