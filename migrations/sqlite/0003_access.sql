-- How people sign in to the dashboard.

-- An account stands on a token whose secret nobody was shown, which holds its name, role and
-- person. `issuer` is empty for a local account, whose `subject` is its folded name.
CREATE TABLE accounts (
    token_id INTEGER PRIMARY KEY REFERENCES tokens (id),
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    password_hash TEXT,
    signed_in_us INTEGER,
    signed_in_from TEXT
);
CREATE UNIQUE INDEX accounts_by_subject ON accounts (issuer, subject);

-- One for each browser. `digest` is the SHA-256 of its cookie.
CREATE TABLE sign_ins (
    digest BLOB PRIMARY KEY,
    token_id INTEGER NOT NULL REFERENCES tokens (id),
    expires_us INTEGER NOT NULL
);
CREATE INDEX sign_ins_by_token ON sign_ins (token_id);

-- Failed sign-ins. `digest` is the SHA-256 of an address, a name, or both.
CREATE TABLE sign_in_failures (
    digest BLOB PRIMARY KEY,
    failures INTEGER NOT NULL,
    expires_us INTEGER NOT NULL
);
CREATE INDEX sign_in_failures_by_expiry ON sign_in_failures (expires_us);

CREATE INDEX aliases_by_person ON aliases (person_id);
CREATE INDEX records_of_audit ON records (id, event) WHERE kind = 'audit';
CREATE INDEX batches_by_device ON batches (device_id, first_seq, seq_count) WHERE seq_count IS NOT NULL;
