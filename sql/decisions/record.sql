-- Logs the decided rows, each with what kgsql said of the fact until now.
INSERT INTO kgsql_store.decisions BY NAME
WITH decided AS MATERIALIZED ({decided}),
stated AS (
    SELECT head, relation, tail
    FROM kgsql_store.assertions SEMI JOIN decided USING (head, relation, tail)
    WHERE split = 'train' AND truth > 0
        AND source_id NOT IN (SELECT source_id FROM kgsql_store.sources WHERE reviewed)
    GROUP BY ALL
),
inferred AS (FROM kgsql_store.inferred_facts SEMI JOIN decided USING (head, relation, tail)),
judged AS (FROM kgsql_store.suspicions SEMI JOIN decided USING (head, relation, tail))
SELECT
    decided.*,
    stated.head IS NOT NULL AS was_known,
    if(was_known, 1 - judged.suspicion, inferred.probability) AS probability,
    make_timestamp(epoch_us(now())) AS decided_at
FROM decided
LEFT JOIN stated USING (head, relation, tail)
LEFT JOIN inferred USING (head, relation, tail)
LEFT JOIN judged USING (head, relation, tail)
