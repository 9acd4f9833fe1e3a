-- Decisions go with their source, and those of a load also with its rows.
DELETE FROM kgsql_store.decisions
WHERE source_id NOT IN (SELECT source_id FROM kgsql_store.sources);

DELETE FROM kgsql_store.decisions
WHERE rowid IN (
    SELECT d.rowid
    FROM kgsql_store.decisions AS d
    ANTI JOIN kgsql_store.assertions USING (source_id, head, relation, tail, truth)
    WHERE undone_at IS NULL AND source_id <> {own_source}
);
