-- The filtered rank of each held-out answer. It is NULL if the model has never seen an entity.
CREATE TABLE kgsql_store.ranks (
    run_id INTEGER, split VARCHAR, scorer VARCHAR, direction VARCHAR,
    head INTEGER, relation INTEGER, tail INTEGER, rank DOUBLE
);
