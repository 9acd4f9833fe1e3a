-- What the database holds about each fact asked.
SELECT
    asked.position, stated.truth, if(stated.truth IS NULL, NULL, coalesce(s.name, 'its values')), stated.reviewed, derived.round,
    inferred.probability, inferred.calibrated, inferred.embedding_score, inferred.rule_score
FROM asked
LEFT JOIN (
    SELECT * FROM kgsql_store.facts WHERE split = 'train'
    UNION ALL BY NAME
    SELECT *, 1::FLOAT AS truth FROM kgsql_store.value_facts
) AS stated USING (head, relation, tail)
LEFT JOIN kgsql_store.derived_facts AS derived USING (head, relation, tail)
LEFT JOIN kgsql_store.inferred_facts AS inferred USING (head, relation, tail)
LEFT JOIN kgsql_store.sources AS s ON s.source_id = stated.source_id
