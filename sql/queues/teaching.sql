-- Facts of one relation and fifth of the probabilities are a kind. An answer teaches kgsql about
-- the whole kind: more where it is large and unsure, and less with each answer that it already has.
WITH open AS NOT MATERIALIZED (
    SELECT *, least(floor(probability * 5), 4)::TINYINT AS band, hash(head, tail) AS lot
    FROM kgsql_store.inferred_facts
    ANTI JOIN (FROM kgsql_store.facts WHERE {settled}) USING (head, relation, tail)
),
kinds AS (
    SELECT relation, band, count(*) AS size, avg(probability) AS mean FROM open GROUP BY ALL
),
answered AS (
    SELECT relation, least(floor(probability * 5), 4)::TINYINT AS band, count(*) AS answers
    FROM kgsql_store.decisions
    WHERE undone_at IS NULL AND NOT was_known
    GROUP BY ALL
)
SELECT
    head, relation, tail, probability AS chance, calibrated,
    size * sqrt(mean * (1 - mean) + 0.02) / (1 + coalesce(answers, 0) + size * (lot / 2 ** 64)) AS priority
FROM open
JOIN kinds USING (relation, band)
LEFT JOIN answered USING (relation, band)
