-- How to show the entities of tables that have no label: a row as "Track 12", a category as "Rock".
SELECT name, if(
    type IN (SELECT table_name FROM kgsql_store.table_columns) OR key ~ '\d+' AND type IN (
        SELECT tail_type FROM kgsql_store.table_columns WHERE kind = 'link'
    ),
    type || ' ' || key,
    key
)
FROM kgsql_store.entities
WHERE key IS NOT NULL AND EXISTS (FROM kgsql_store.table_columns)
    AND name IN (SELECT unnest(from_json($names, '["VARCHAR"]')))
