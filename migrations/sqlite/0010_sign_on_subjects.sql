-- Everybody who has had an account through single sign-on, with that account's latest token. A row
-- outlives the account, so that whoever is given the same address later does not get the person.
CREATE TABLE sign_on_subjects (
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    token_id INTEGER NOT NULL REFERENCES tokens (id),
    PRIMARY KEY (issuer, subject)
);

INSERT INTO sign_on_subjects (issuer, subject, token_id)
SELECT issuer, subject, token_id FROM accounts WHERE issuer <> '';
