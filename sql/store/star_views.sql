-- The views with a `*`, oldest first, with their comments and those of their columns.
SELECT
    v.view_oid, v.schema_name, v.view_name, v.sql, v.comment,
    (
        SELECT list([c.column_name, c.comment]) FROM duckdb_columns() AS c
        WHERE c.table_oid = v.view_oid AND c.comment IS NOT NULL
    )
FROM duckdb_views() AS v
WHERE v.database_name = current_database() AND NOT v.internal AND contains(v.sql, '*')
ORDER BY v.view_oid;
