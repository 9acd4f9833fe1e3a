-- One fact for each triple and split. False overrides true; otherwise the highest truth wins,
-- and among equals the first source.
DELETE FROM kgsql_store.facts;

INSERT INTO kgsql_store.facts BY NAME
SELECT
    head, relation, tail, split,
    CASE WHEN min(truth) = 0 THEN 0 ELSE max(truth) END AS truth,
    arg_min(source_id, (CASE WHEN truth = 0 THEN -2 ELSE -truth END, source_id)) AS source_id,
    bool_or(reviewed) AS reviewed
FROM kgsql_store.assertions
JOIN kgsql_store.sources USING (source_id)
GROUP BY head, relation, tail, split
ORDER BY relation, head, tail, split;
