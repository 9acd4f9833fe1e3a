-- One fact for each triple of a Spark table. False overrides true, or else the highest truth wins.
SELECT head, relation, tail, CASE WHEN min(truth) = 0 THEN min(truth) ELSE max(truth) END AS truth
FROM kgsql_store.stated AS stated
JOIN kgsql_store.relations AS relations ON relations.name = stated.relation
WHERE head IS NOT NULL AND (tail IS NOT NULL OR arity = 1)
GROUP BY head, relation, tail
