CREATE TABLE kgsql_store.axioms (
    head INTEGER, relation INTEGER, tail INTEGER, source_id INTEGER, unused VARCHAR
);
