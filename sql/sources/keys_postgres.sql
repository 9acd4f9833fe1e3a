-- The same as keys_duckdb.sql, for the tables on PostgreSQL's search path that the user may read.
SELECT
    n.nspname AS schema_name,
    t.relname AS table_name,
    (
        SELECT json_agg(attname ORDER BY array_position(c.conkey, attnum)) FROM pg_attribute
        WHERE attrelid = t.oid AND attnum = ANY(c.conkey)
    ) AS own,
    r.relname AS target,
    (
        SELECT json_agg(attname ORDER BY array_position(c.confkey, attnum)) FROM pg_attribute
        WHERE attrelid = r.oid AND attnum = ANY(c.confkey)
    ) AS other
FROM pg_class AS t
JOIN pg_namespace AS n ON n.oid = t.relnamespace
LEFT JOIN pg_constraint AS c ON c.conrelid = t.oid AND c.contype IN ('p', 'f') AND c.conparentid = 0
LEFT JOIN pg_class AS r ON r.oid = c.confrelid
WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition
    AND n.nspname = ANY(current_schemas(false)) AND has_table_privilege(t.oid, 'SELECT')
ORDER BY 1, 2
