-- Each table of the user's, and each of its declared keys. A primary key refers to no table.
SELECT
    t.schema_name, t.table_name, c.constraint_column_names,
    c.referenced_table, c.referenced_column_names
FROM duckdb_tables() AS t
LEFT JOIN duckdb_constraints() AS c
    ON c.table_oid = t.table_oid AND c.constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
WHERE t.database_name = current_database() AND NOT t.temporary
    AND t.schema_name NOT IN ('kgsql', 'kgsql_store')
ORDER BY ALL;
