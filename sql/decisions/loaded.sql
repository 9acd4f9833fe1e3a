-- The rows of reviews that were loaded, and that the log lacks. Each source is one batch.
SELECT
    {batch} + dense_rank() OVER (ORDER BY source_id) - 1 AS batch,
    source_id, head, relation, tail, truth, coalesce(s.options ->> 'by', {reviewer}) AS reviewer
FROM kgsql_store.assertions AS a
JOIN (FROM kgsql_store.sources WHERE reviewed) AS s USING (source_id)
ANTI JOIN (FROM kgsql_store.decisions WHERE undone_at IS NULL)
    USING (source_id, head, relation, tail, truth)
WHERE split = 'train'
