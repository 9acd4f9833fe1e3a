-- For each row of kgsql_cells_named: the fact that the cell stands for, and the tail that it has now.
-- Without a value, the cell means what it holds, or else what kgsql would put there.
WITH columns AS (
    SELECT table_name, name, min(relation) AS relation, min(tail_type) AS tail_type
    FROM kgsql_store.table_columns WHERE relation IS NOT NULL GROUP BY ALL
),
rows AS (
    SELECT DISTINCT c.table_name, e.key, e.id, e.name
    FROM kgsql_store.table_rows AS r
    JOIN (SELECT DISTINCT source_id, table_name FROM kgsql_store.table_columns) AS c USING (source_id)
    JOIN kgsql_store.entities AS e ON e.id = r.entity
),
cells AS MATERIALIZED (
    SELECT n.line, n.value, rows.id AS head, rows.name AS head_name, c.relation, c.tail_type
    FROM kgsql_cells_named AS n
    LEFT JOIN columns AS c ON c.table_name = n."table" AND c.name = n."column"
    LEFT JOIN rows ON rows.table_name = n."table" AND rows.key = n.key
),
tails AS (
    SELECT head, relation, 1 AS place, true AS held, name
    FROM kgsql_store.known JOIN kgsql_store.entities ON id = tail
    UNION ALL
    SELECT entity, attribute, 2, true, to_json(text)::VARCHAR FROM kgsql_store.source_values
    UNION ALL
    SELECT head, relation, 3, false, name
    FROM kgsql_store.cell_answers JOIN kgsql_store.entities ON id = tail WHERE reason IS NOT NULL
    UNION ALL
    SELECT head, relation, 4, false, tail_name FROM kgsql_store.suspect_cell_facts
),
now AS (
    SELECT head, relation, arg_min(name, (place, name)) AS meant,
        arg_min(name, (place, name)) FILTER (held) AS held
    FROM tails SEMI JOIN cells USING (head, relation)
    GROUP BY ALL
)
SELECT
    c.head_name AS head, r.name AS relation,
    CASE
        WHEN c.value IS NULL THEN now.meant
        WHEN c.tail_type IS NULL THEN to_json(c.value)::VARCHAR
        ELSE coalesce(typed.name, labelled.name, c.tail_type || ':' || c.value)
    END AS tail,
    now.held, c.tail_type IS NULL AS is_value
FROM cells AS c
LEFT JOIN now USING (head, relation)
LEFT JOIN kgsql_store.relations AS r ON r.id = c.relation
LEFT JOIN kgsql_store.entities AS typed ON typed.name = c.tail_type || ':' || c.value
LEFT JOIN (
    SELECT type, label, min(name) AS name FROM kgsql_store.named_entities
    GROUP BY ALL HAVING count(*) = 1
) AS labelled ON labelled.type = c.tail_type AND labelled.label = c.value
ORDER BY c.line
