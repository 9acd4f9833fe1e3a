-- What was loaded, and from where. Like every other id, a source_id is used once.
CREATE TABLE kgsql_store.sources (
    source_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    kind VARCHAR,
    location VARCHAR,  -- Never with a password.
    options VARCHAR,  -- How to read it, as a JSON object.
    snapshot BOOLEAN,  -- It cannot be read again.
    reviewed BOOLEAN,  -- It holds a user's decisions about kgsql's results.
    stamp VARCHAR,  -- The sizes and times of its files, when it holds exactly what they did.
    rows_read BIGINT,
    rows_skipped BIGINT,
    loaded_at TIMESTAMP,
    database_folder VARCHAR,  -- Where the database was then. Paths move with it.
    working_folder VARCHAR  -- What the relative paths in its SQL start from.
);

-- The files that `export` wrote, relative to the database. Those that hold results have a digest.
CREATE TABLE kgsql_store.exports (path VARCHAR NOT NULL, size BIGINT NOT NULL, digest VARCHAR);

-- What each source says: its distinct rows. `facts` is resolved from these.
CREATE TABLE kgsql_store.assertions (
    source_id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    truth FLOAT NOT NULL,
    split ENUM ('train', 'valid', 'test') NOT NULL
);

-- The same for display names, from which `labels` is resolved.
CREATE TABLE kgsql_store.source_labels (
    source_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    label VARCHAR NOT NULL,
    labels_for VARCHAR DEFAULT 'any'  -- Or `entities` or `relations`, where both are numbered.
);

CREATE TABLE kgsql_store.skipped_rows (
    source_id INTEGER NOT NULL,
    file VARCHAR,
    line BIGINT,
    reason VARCHAR NOT NULL,
    head VARCHAR,
    relation VARCHAR,
    tail VARCHAR,
    text VARCHAR
);
