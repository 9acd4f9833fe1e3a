-- The same as keys_duckdb.sql, for SQLite. The lists of columns are JSON.
WITH tables AS (
    SELECT name FROM pragma_table_list
    WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
),
keys AS (
    SELECT t.name, -1 AS id, c.pk AS place, c.name AS own, NULL AS target, NULL AS other
    FROM tables AS t LEFT JOIN pragma_table_info(t.name) AS c ON c.pk > 0
    UNION ALL
    SELECT t.name, f.id, f.seq, f."from", f."table", f."to"
    FROM tables AS t JOIN pragma_foreign_key_list(t.name) AS f
    ORDER BY 1, 2, 3
)
SELECT
    'main', name, json_group_array(own) FILTER (WHERE own IS NOT NULL),
    target, json_group_array(other) FILTER (WHERE other IS NOT NULL)
FROM keys
GROUP BY name, id;
