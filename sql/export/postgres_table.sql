-- For PostgreSQL: the kind of a relation, and some other table that deleting its rows would change.
SELECT c.relkind::text, (
    SELECT min(dependant::regclass::text)
    FROM (
        SELECT conrelid AS dependant FROM pg_constraint
        WHERE confrelid = c.oid AND conrelid <> c.oid AND confdeltype IN ('c', 'n', 'd')
        UNION ALL
        SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid AND c.relkind = 'r'
    ) AS dependants
)
FROM pg_class AS c
WHERE c.oid = to_regclass($1)
