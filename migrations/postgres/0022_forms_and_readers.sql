-- A form that has been sent. `digest` is keyed, and `answer` is sealed with a key that is not here.
CREATE TABLE form_receipts (
    digest BYTEA PRIMARY KEY,
    taken_us BIGINT NOT NULL,
    answered_us BIGINT,
    answer BYTEA
);
CREATE INDEX form_receipts_by_age ON form_receipts (taken_us);
CREATE INDEX form_receipts_with_answers ON form_receipts (answered_us) WHERE answer IS NOT NULL;
