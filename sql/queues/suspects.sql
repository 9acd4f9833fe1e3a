SELECT
    head, relation, tail, true AS known, suspicion AS chance, source_id,
    suggested_tail AS replacement, suggested_probability AS replacement_chance,
    suspicion AS priority
FROM kgsql_store.suspicions
JOIN kgsql_store.facts USING (head, relation, tail)
WHERE split = 'train' AND truth > 0 AND NOT reviewed
