-- The known facts that have come, gone or changed their truth since training.
SELECT head, relation, tail, known.truth IS NULL AS removed
FROM kgsql_store.known
FULL JOIN kgsql_store.trained_facts AS trained USING (head, relation, tail)
WHERE known.truth IS DISTINCT FROM trained.truth
