-- Each entity that something is known of, in the order of the names. `words` is a name worth
-- reading: a label, or a key that is no number. A row's label is one of its values already.
WITH rows AS (SELECT DISTINCT entity FROM kgsql_store.table_rows)
SELECT
    id,
    coalesce('"' || label || '"', if(rows.entity IS NULL, '"' || key || '"', key), name, 'true') AS name,
    coalesce(if(rows.entity IS NULL, label, NULL), if(key ~ '[\d.,-]+', NULL, key)) AS words
FROM kgsql_store.named_entities AS e
LEFT JOIN rows ON rows.entity = id
ORDER BY e.name NULLS FIRST;
