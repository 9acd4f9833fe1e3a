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
judged AS (FROM kgsql_store.suspicions SEMI JOIN decided USING (head, relation, tail)),
cells AS (
    SELECT head, relation, tail, bool_or(known) AS known, arg_min(probability, place) AS chance
    FROM (
        SELECT head, relation, tail, false AS known, probability, 1 AS place
        FROM kgsql_store.cell_answers
        UNION ALL
        SELECT head, relation, id, known, probability, 2
        FROM kgsql_store.suspect_cell_facts JOIN kgsql_store.entities ON name = tail_name
    )
    SEMI JOIN decided USING (head, relation, tail)
    GROUP BY ALL
)
SELECT
    decided.*,
    stated.head IS NOT NULL OR cells.known IS TRUE AS was_known,
    if(
        was_known,
        1 - coalesce(cells.chance, judged.suspicion),
        coalesce(cells.chance, inferred.probability)
    ) AS probability,
    make_timestamp(epoch_us(now())) AS decided_at
FROM decided
LEFT JOIN stated USING (head, relation, tail)
LEFT JOIN inferred USING (head, relation, tail)
LEFT JOIN judged USING (head, relation, tail)
LEFT JOIN cells USING (head, relation, tail)
