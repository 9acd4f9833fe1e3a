-- Every decision of a review, also those that were replaced or undone. The facts that one command,
-- load or key decided share a `batch`. A fact's last decision that is not undone overrides its sources.
CREATE TABLE kgsql_store.decisions (
    batch INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    truth FLOAT NOT NULL,
    was_known BOOLEAN NOT NULL,
    probability DOUBLE,  -- The chance that it is true, as kgsql stated it at the time.
    reviewer VARCHAR,
    decided_at TIMESTAMP NOT NULL,
    undone_by VARCHAR,
    undone_at TIMESTAMP,
    request VARCHAR  -- The page's key for it, so that a request that is sent twice counts once.
);
