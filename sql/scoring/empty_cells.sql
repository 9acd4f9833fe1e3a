-- For each relation that is a column of a table: the share of the rows that lack it.
WITH cells AS (
    SELECT DISTINCT c.relation, r.entity
    FROM kgsql_store.table_columns AS c
    JOIN kgsql_store.table_rows AS r USING (source_id)
    WHERE c.tail_type IS NOT NULL
)
SELECT cells.relation, least(1 - count(filled.head) / count(*), 0.99)
FROM cells
LEFT JOIN (SELECT DISTINCT head, relation FROM kgsql_store.known) AS filled
    ON filled.head = cells.entity AND filled.relation = cells.relation
GROUP BY cells.relation
