-- What a reason calls each entity. `words` is a name worth reading: a label,
-- or a key that is no number. A row's label is one of its values already.
WITH rows AS (SELECT DISTINCT entity FROM kgsql_store.table_rows)
SELECT
    coalesce('"' || label || '"', if(entity IS NULL, '"' || key || '"', key), name, 'true') AS name,
    coalesce(if(entity IS NULL, label, NULL), if(key ~ '[\d.,-]+', NULL, key)) AS words
FROM kgsql_places
JOIN kgsql_store.named_entities USING (id)
LEFT JOIN rows ON entity = id
ORDER BY place;
