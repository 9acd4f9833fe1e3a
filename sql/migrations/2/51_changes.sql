ALTER TABLE kgsql_store.trained_facts ADD COLUMN truth FLOAT;
CREATE TABLE kgsql_store.trained_values (entity INTEGER, digest UBIGINT);
