-- What a pretrained model makes of each text, in 16-bit floats. `digest` is the text's MD5.
CREATE TABLE kgsql_store.text_vectors (model VARCHAR NOT NULL, digest VARCHAR NOT NULL, vector BLOB NOT NULL);
