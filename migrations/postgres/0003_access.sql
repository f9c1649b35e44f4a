-- How people sign in to the dashboard.

-- An account stands on a token whose secret nobody was shown, which holds its name, role and
-- person. `issuer` is empty for a local account, whose `subject` is its folded name.
CREATE TABLE accounts (
    token_id BIGINT PRIMARY KEY REFERENCES tokens (id),
    issuer TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    password_hash TEXT COLLATE "C",
    signed_in_us BIGINT,
    signed_in_from TEXT COLLATE "C"
);
CREATE UNIQUE INDEX accounts_by_subject ON accounts (issuer, subject);

-- One for each browser. `digest` is the SHA-256 of its cookie.
CREATE TABLE sign_ins (
    digest BYTEA PRIMARY KEY,
    token_id BIGINT NOT NULL REFERENCES tokens (id),
    expires_us BIGINT NOT NULL
);
CREATE INDEX sign_ins_by_token ON sign_ins (token_id);

-- Failed sign-ins. `digest` is the SHA-256 of an address, a name, or both.
CREATE TABLE sign_in_failures (
    digest BYTEA PRIMARY KEY,
    failures BIGINT NOT NULL,
    expires_us BIGINT NOT NULL
);
CREATE INDEX sign_in_failures_by_expiry ON sign_in_failures (expires_us);

CREATE INDEX aliases_by_person ON aliases (person_id);
CREATE INDEX records_of_audit ON records (id, event) WHERE kind = 'audit';
CREATE INDEX batches_by_device ON batches (device_id, first_seq, seq_count) WHERE seq_count IS NOT NULL;
