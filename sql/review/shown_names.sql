-- The label of each name given. Without one, a table's row reads "Track 12", and a category "Rock".
WITH given AS MATERIALIZED (SELECT unnest(from_json($names, '["VARCHAR"]')) AS name),
labelled AS MATERIALIZED (SELECT name, label FROM kgsql_store.labels SEMI JOIN given USING (name))
FROM labelled
UNION ALL
SELECT name, if(type IN (
    SELECT table_name FROM kgsql_store.table_columns
    UNION ALL SELECT tail_type FROM kgsql_store.table_columns WHERE kind = 'link'
), type || ' ' || key, key)
FROM kgsql_store.entities SEMI JOIN given USING (name) ANTI JOIN labelled USING (name)
WHERE key IS NOT NULL AND EXISTS (FROM kgsql_store.table_columns)
