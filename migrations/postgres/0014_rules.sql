-- Findings come from Sigma rules. `rule` is the id of the one that matched. What was found before
-- belongs to the built-in rule for its sign.
ALTER TABLE findings ADD COLUMN rule TEXT COLLATE "C" NOT NULL DEFAULT '';
UPDATE findings SET rule = CASE sign
    WHEN 'bypass-mode' THEN 'b0276357-c788-56c2-9c27-cc628214c459'
    WHEN 'sandbox-off' THEN '23fe9291-6ca8-5131-b9b0-0a5b294cfa33'
    WHEN 'unguarded-agent' THEN '5c0d8807-a082-5788-b19b-80a892f3bbc7'
    WHEN 'shim' THEN '525d8f3d-f1cb-5ab5-8dc0-e02adc2aac20'
    WHEN 'agent-settings' THEN 'fe6af490-eca3-59b1-88a8-9145dd64fcab'
    WHEN 'settings-changed' THEN '09ce8cb1-22b7-5d30-b229-e9fd74ce174b'
    WHEN 'credential-file' THEN 'a35b8948-6d04-5f91-842f-f3d14e68c2a7'
    WHEN 'known-secret' THEN '97368bb0-e48d-56b8-bdae-9ad54273d9d1'
    WHEN 'likely-secret' THEN '0144cace-220a-5daf-9acb-9b1c31977222'
    WHEN 'download-run' THEN '08196b2c-d35b-5fa6-84fd-b851a4e93c04'
    WHEN 'deletes-system' THEN 'f3383973-f3f5-565a-b2cd-3a5f6b63838d'
    WHEN 'wipes-disk' THEN '26931621-fb63-5493-bd64-3d25f9b4d2cd'
    WHEN 'deletes-project' THEN '6d55f781-d655-5c4b-b1d1-842e6228379d'
    WHEN 'drops-data' THEN 'aa77daaa-b66a-5c90-882c-1b23b312c971'
    WHEN 'destroys-infrastructure' THEN 'e954cc18-ee73-5c82-9f16-c48b102c26f9'
    WHEN 'force-push' THEN '14a95974-ce4e-595f-a79b-b3b81e053c52'
    WHEN 'discards-work' THEN 'a79b8fc8-f0a4-5ea4-80b1-199aa63180b6'
    WHEN 'upload' THEN 'b6cfbf6e-5783-5c49-a488-99a227947179'
    WHEN 'first-use' THEN 'b3761e55-0a90-5ea0-b59a-0c6c0c388165'
    WHEN 'too-complex' THEN '01ee52a2-0d96-5879-a730-da8871a4e5de'
    ELSE sign END;
CREATE INDEX findings_by_rule ON findings (rule, time_us);

-- How each rule that was ever in force describes itself. `tags` has blanks between its tags.
CREATE TABLE rules (
    id TEXT COLLATE "C" PRIMARY KEY,
    title TEXT NOT NULL,
    author TEXT NOT NULL,
    description TEXT NOT NULL,
    tags TEXT NOT NULL
);

-- The matches that correlations weigh. The keys are digests: of the correlation and the values that
-- it groups by, of the id of the rule that matched, and of the value that is counted.
CREATE TABLE correlation_hits (
    record_id BIGINT NOT NULL,
    group_key BIGINT NOT NULL,
    rule_key BIGINT NOT NULL,
    value_key BIGINT NOT NULL,
    time_us BIGINT NOT NULL,
    session_id BIGINT NOT NULL,
    subject BIGINT NOT NULL,
    expires_us BIGINT NOT NULL,
    PRIMARY KEY (record_id, group_key, rule_key, value_key)
);
CREATE INDEX correlation_hits_by_group ON correlation_hits (group_key, time_us);
CREATE INDEX correlation_hits_by_expiry ON correlation_hits (expires_us);

-- The credential reads that were found before have no hits yet. The next start makes them.
INSERT INTO settings (name, value)
    SELECT 'reads_lack_hits', 'yes' WHERE EXISTS (SELECT 1 FROM findings WHERE sign = 'credential-file');

-- A rule that would have cost too much on a record. `rule` is empty if the record itself went past
-- a limit.
CREATE TABLE unchecked_records (
    record_id BIGINT NOT NULL,
    rule TEXT COLLATE "C" NOT NULL,
    expires_us BIGINT NOT NULL,
    PRIMARY KEY (record_id, rule)
);
CREATE INDEX unchecked_records_by_expiry ON unchecked_records (expires_us);
