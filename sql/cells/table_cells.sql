-- One column as its source states it, for each row of the table in the order of the ids.
WITH cells AS (
    SELECT head AS entity, key AS text, true AS fits
    FROM kgsql_store.assertions JOIN kgsql_store.entities ON id = tail
    WHERE source_id = $source AND relation = $relation
    UNION ALL
    SELECT entity, text, number IS NOT NULL OR date IS NOT NULL
    FROM kgsql_store.source_values
    WHERE source_id = $source AND attribute = $relation
)
SELECT entity, min(text) AS text, bool_and(fits) AS fits
FROM kgsql_store.table_rows LEFT JOIN cells USING (entity)
WHERE source_id = $source
GROUP BY entity
ORDER BY entity;
