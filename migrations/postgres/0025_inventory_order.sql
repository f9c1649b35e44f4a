-- A report can arrive after a later one. So a source that no longer configures anything keeps its
-- row, without its texts, which `is_gone` says. `listed_us` is the time of the latest report that
-- told of its items, as that of an unreadable file does not.
ALTER TABLE inventory_sources ADD COLUMN is_gone BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE inventory_sources ADD COLUMN listed_us BIGINT NOT NULL DEFAULT 0;
UPDATE inventory_sources SET listed_us = reported_us;

DROP INDEX inventory_sources_unread;
CREATE INDEX inventory_sources_unread ON inventory_sources (device_id)
WHERE state <> 'read' AND NOT is_gone;
