-- For each fact asked: whether it is known, its suspicion or else its probability, and the tail that
-- the audit would put in its place.
SELECT
    asked.position, known.truth IS NOT NULL AS is_known,
    if(is_known, judged.suspicion, inferred.probability), better.name
FROM asked
LEFT JOIN kgsql_store.known USING (head, relation, tail)
LEFT JOIN kgsql_store.inferred_facts AS inferred USING (head, relation, tail)
LEFT JOIN kgsql_store.suspicions AS judged USING (head, relation, tail)
LEFT JOIN kgsql_store.entities AS better ON better.id = judged.suggested_tail
