-- One fact for each triple and split. False overrides true; otherwise the highest truth wins,
-- and among equals the first source. Most triples are stated once, and need no grouping.
DELETE FROM kgsql_store.facts WHERE {only};

INSERT INTO kgsql_store.facts BY NAME
WITH stated AS NOT MATERIALIZED (
    SELECT
        head, relation, tail, split, truth, source_id,
        source_id IN (SELECT source_id FROM kgsql_store.sources WHERE reviewed) AS reviewed,
        hash(head, relation, tail) AS triple
    FROM kgsql_store.assertions
    WHERE {only}
),
repeated AS MATERIALIZED (
    SELECT triple FROM stated
    -- A source's rows are distinct, so those of one source, truth and split repeat no triple.
    WHERE (
        SELECT min(source_id) < max(source_id) OR min(truth) < max(truth) OR min(split) < max(split)
        FROM stated
    )
    GROUP BY triple
    HAVING count(*) > 1
)
SELECT * EXCLUDE (triple) FROM stated ANTI JOIN repeated USING (triple)
UNION ALL
SELECT
    head, relation, tail, split,
    CASE WHEN min(truth) = 0 THEN 0 ELSE max(truth) END,
    arg_min(source_id, (CASE WHEN truth = 0 THEN -2 ELSE -truth END, source_id)),
    bool_or(reviewed)
FROM stated SEMI JOIN repeated USING (triple)
GROUP BY head, relation, tail, split
ORDER BY relation, head, tail, split;
