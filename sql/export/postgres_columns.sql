-- For PostgreSQL: a table's columns. The types have no length, since a cast to one cuts text short.
SELECT attname::text, format_type(atttypid, -1)
FROM pg_attribute
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
