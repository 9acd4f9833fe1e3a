-- Pairs of entities that look like one, with some of what both have.
CREATE TABLE kgsql_store.duplicates (head INTEGER, tail INTEGER, score DOUBLE, shared VARCHAR[]);
