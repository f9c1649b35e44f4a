-- Every search of text says how much it could not read. These find that without reading the rest.
CREATE INDEX tool_calls_cut ON tool_calls (time_us)
    WHERE summary LIKE '%[cut: %' OR summary LIKE '%…';
CREATE INDEX tool_calls_withheld ON tool_calls (time_us) WHERE summary LIKE '%[withheld: %';
CREATE INDEX tool_calls_expired ON tool_calls (time_us)
    WHERE (summary IS NULL AND summary_record IS NOT NULL)
       OR (reason IS NULL AND reason_record IS NOT NULL);
CREATE INDEX messages_cut ON messages (record_id) WHERE text LIKE '%[cut: %' OR text LIKE '%…';
CREATE INDEX messages_withheld ON messages (record_id) WHERE text LIKE '%[withheld: %';
