CREATE VIEW kgsql.sources AS
SELECT
    name, kind, location, options, snapshot, rows_read, rows_skipped,
    CASE WHEN kind = 'decisions' THEN (
        SELECT count(DISTINCT (head, relation, tail)) FROM kgsql_store.decisions AS d
        WHERE d.source_id = s.source_id AND undone_at IS NULL
    ) ELSE (
        SELECT count(*) FROM kgsql_store.assertions AS a WHERE a.source_id = s.source_id
    ) END AS facts,
    (SELECT count(*) FROM kgsql_store.source_labels AS l WHERE l.source_id = s.source_id) AS labels,
    loaded_at
FROM kgsql_store.sources AS s
ORDER BY source_id;

COMMENT ON VIEW kgsql.sources IS 'What was loaded, and from where.';
COMMENT ON COLUMN kgsql.sources.name IS 'The name that `sources drop` and `load --replace` take.';
COMMENT ON COLUMN kgsql.sources.kind IS 'file, glob, stdin, frame, table, duckdb, sqlite, postgres or decisions.';
COMMENT ON COLUMN kgsql.sources.location IS 'A path, or an address without its password.';
COMMENT ON COLUMN kgsql.sources.options IS 'The options that it was loaded with, as JSON.';
COMMENT ON COLUMN kgsql.sources.snapshot IS 'True if `refresh` never reads it again.';
COMMENT ON COLUMN kgsql.sources.rows_read IS 'Rows at its last reading.';
COMMENT ON COLUMN kgsql.sources.rows_skipped IS 'Those of them that gave no fact.';
COMMENT ON COLUMN kgsql.sources.facts IS 'Facts that it states. Other sources may state them too.';
COMMENT ON COLUMN kgsql.sources.labels IS 'Display names that it gives.';
COMMENT ON COLUMN kgsql.sources.loaded_at IS 'When it was last read, in UTC.';

CREATE VIEW kgsql.skipped_rows AS
SELECT s.name AS source, k.file, k.line, k.reason, k.head, k.relation, k.tail, k.text
FROM kgsql_store.skipped_rows AS k
JOIN kgsql_store.sources AS s ON s.source_id = k.source_id
ORDER BY k.source_id, k.file, k.line;

COMMENT ON VIEW kgsql.skipped_rows IS 'Rows that were read and gave no fact.';
COMMENT ON COLUMN kgsql.skipped_rows.source IS 'The source''s name.';
COMMENT ON COLUMN kgsql.skipped_rows.file IS 'The file, table or frame that holds the row.';
COMMENT ON COLUMN kgsql.skipped_rows.line IS 'Its line in a text file; elsewhere its number from 1.';
COMMENT ON COLUMN kgsql.skipped_rows.reason IS 'Such as empty tail, or ragged row.';
COMMENT ON COLUMN kgsql.skipped_rows.head IS 'The head, if the row has one.';
COMMENT ON COLUMN kgsql.skipped_rows.relation IS 'The relation, if the row has one.';
COMMENT ON COLUMN kgsql.skipped_rows.tail IS 'The tail, if the row has one.';
COMMENT ON COLUMN kgsql.skipped_rows.text IS 'The row as it was written, if it was not split up.';
