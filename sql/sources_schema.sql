-- What was loaded, and from where.
CREATE TABLE kgsql_store.sources (source_id INTEGER NOT NULL, name VARCHAR NOT NULL);
