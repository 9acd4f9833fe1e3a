-- Format 1 did not say where its sources were loaded from, so the database's folder stands in.
ALTER TABLE kgsql_store.sources ADD COLUMN database_folder VARCHAR;
ALTER TABLE kgsql_store.sources ADD COLUMN working_folder VARCHAR;

UPDATE kgsql_store.sources SET database_folder = folder, working_folder = folder
FROM (
    SELECT parse_dirpath(path) AS folder
    FROM duckdb_databases()
    WHERE database_name = current_database()
);

INSERT INTO kgsql_store.meta
SELECT DISTINCT 'first_folder', database_folder FROM kgsql_store.sources
WHERE database_folder IS NOT NULL;

CREATE TABLE kgsql_store.exports (path VARCHAR NOT NULL, size BIGINT NOT NULL, digest VARCHAR);
