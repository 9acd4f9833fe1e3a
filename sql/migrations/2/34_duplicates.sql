CREATE TABLE kgsql_store.duplicates (head INTEGER, tail INTEGER, score DOUBLE, shared VARCHAR[]);
