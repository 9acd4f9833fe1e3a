-- Each column that `fill` has filled, and each table that `check` has checked. `fingerprint` is a
-- digest of what it read. A relation outside any table has no `table_name`.
CREATE TABLE kgsql_store.cell_runs (
    job VARCHAR NOT NULL, table_name VARCHAR, column_name VARCHAR, fingerprint VARCHAR NOT NULL
);

-- The likely values of each empty cell. `belief` is the classifier's, and `probability` is what the
-- rules and constraints leave of it. Only the best value has a `reason`.
CREATE TABLE kgsql_store.cell_answers (
    table_name VARCHAR, column_name VARCHAR NOT NULL,
    head INTEGER NOT NULL, relation INTEGER NOT NULL, tail INTEGER NOT NULL,
    belief DOUBLE NOT NULL, probability DOUBLE NOT NULL, reason VARCHAR
);

CREATE TABLE kgsql_store.cell_suspicions (
    table_name VARCHAR NOT NULL, column_name VARCHAR NOT NULL,
    head INTEGER NOT NULL, relation INTEGER NOT NULL,
    value VARCHAR, suggestion VARCHAR, probability DOUBLE NOT NULL, reason VARCHAR NOT NULL
);

CREATE TABLE kgsql_store.dependencies (
    table_name VARCHAR NOT NULL, rule VARCHAR NOT NULL, determinants VARCHAR[] NOT NULL,
    column_name VARCHAR NOT NULL, rows BIGINT NOT NULL, exceptions BIGINT NOT NULL
);

-- Those for the cells that are still empty. They answer for the model too, so that all agree.
CREATE VIEW kgsql_store.open_cell_answers AS
SELECT * FROM kgsql_store.cell_answers
ANTI JOIN kgsql_store.known USING (head, relation)
ANTI JOIN kgsql_store.known_false USING (head, relation, tail);
