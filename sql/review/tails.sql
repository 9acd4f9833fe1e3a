-- Entities that could take the place of a tail: an exact name first, then those that the relation
-- uses most. A table's column takes only those of its own type.
WITH asked AS (SELECT id AS relation FROM kgsql_store.relations WHERE name = {relation}),
types AS (SELECT tail_type FROM kgsql_store.table_columns SEMI JOIN asked USING (relation))
SELECT e.name, coalesce(e.label, e.key), coalesce({exact}, false) AS exact
FROM kgsql_store.named_entities AS e
LEFT JOIN (
    SELECT tail AS id, count(*) AS uses
    FROM kgsql_store.known SEMI JOIN asked USING (relation)
    GROUP BY tail
) AS used USING (id)
WHERE id IN ({matching}) AND e.name <> {tail}
    AND (NOT EXISTS (FROM types) OR e.type IN (FROM types))
ORDER BY exact DESC, uses DESC NULLS LAST, e.name
LIMIT {most}
