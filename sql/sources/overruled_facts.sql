-- How many of the staged true facts stay false, and the first source that says so. A review
-- overrides the other sources, so this never holds for its facts.
SELECT count(DISTINCT (head, relation, tail)), arg_min(s.name, s.source_id)
FROM (
    SELECT head, relation, tail, split, source_id FROM kgsql_store.assertions WHERE truth = 0
    UNION ALL
    SELECT head, relation, tail, 'train', source_id FROM kgsql_store.judged_decisions
    WHERE truth = 0 AND status = 'standing'
) AS denied
SEMI JOIN (FROM kgsql_new_facts WHERE truth > 0) USING (head, relation, tail, split)
JOIN kgsql_store.sources AS s USING (source_id)
WHERE NOT EXISTS (FROM kgsql_store.sources WHERE name = {name} AND reviewed);
