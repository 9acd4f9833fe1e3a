-- A category or a link that a review has added gets its type and key, as a loaded one has.
UPDATE kgsql_store.entities AS e
SET type = c.tail_type, key = substr(e.name, length(c.tail_type) + 2)
FROM (SELECT DISTINCT tail_type FROM kgsql_store.table_columns) AS c
WHERE e.id > {last_id} AND starts_with(e.name, c.tail_type || ':')
