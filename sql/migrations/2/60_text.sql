CREATE TABLE kgsql_store.text_vectors (model VARCHAR NOT NULL, digest VARCHAR NOT NULL, vector BLOB NOT NULL);
