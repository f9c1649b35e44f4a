-- Open findings are counted for every Overview and scrape, and the list of findings goes by time.
CREATE INDEX findings_open ON findings (severity, session_id) WHERE state = 'open' AND NOT hidden;
CREATE INDEX findings_by_time ON findings (time_us, id);
