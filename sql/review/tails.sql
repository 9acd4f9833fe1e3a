-- Entities that could be the tail of the fact asked: an exact name first, then those that its
-- relation uses most.
SELECT e.name, e.label, coalesce({exact}, false) AS exact
FROM kgsql_store.named_entities AS e
LEFT JOIN (
    SELECT tail AS id, count(*) AS uses
    FROM kgsql_store.known SEMI JOIN asked USING (relation)
    GROUP BY tail
) AS used USING (id)
WHERE id IN ({matching}) AND id NOT IN (SELECT tail FROM asked)
ORDER BY exact DESC, uses DESC NULLS LAST, e.name
LIMIT {most}
