-- An answer teaches kgsql about all facts of that relation and of about that probability: a kind.
-- Answers are shared out among the kinds by their size and by how much in doubt they still are,
-- as in a stratified survey. The doubt follows the answers that the model has yet to learn from.
WITH open AS NOT MATERIALIZED (
    SELECT
        *, probability AS chance, hash(head, tail) / 2 ** 64 AS lot,
        floor(2 * log2(probability + 0.01))::TINYINT AS band
    FROM kgsql_store.inferred_facts
    ANTI JOIN (FROM kgsql_store.facts WHERE {settled}) USING (head, relation, tail)
    WHERE {passing}
),
answers AS (
    SELECT relation, floor(2 * log2(probability + 0.01))::TINYINT AS band, truth
    FROM kgsql_store.decisions
    WHERE undone_at IS NULL AND NOT was_known
        AND decided_at >= (SELECT finished_at FROM kgsql_store.stages WHERE stage = 'infer')
),
kinds AS (
    SELECT
        relation, band, size, first_lot, coalesce(own.answered, 0) AS answered,
        (coalesce(alike.accepted, 0) + 2 * mean + 0.25) / (coalesce(alike.answered, 0) + 2.5) AS share
    FROM (
        SELECT relation, band, count(*) AS size, avg(probability) AS mean, min(lot) AS first_lot
        FROM open GROUP BY ALL
    )
    LEFT JOIN (SELECT relation, band, count(*) AS answered FROM answers GROUP BY ALL) AS own
        USING (relation, band)
    LEFT JOIN (SELECT band, count(*) AS answered, sum(truth) AS accepted FROM answers GROUP BY ALL) AS alike
        USING (band)
)
SELECT
    head, relation, tail, chance, calibrated,
    -- A fact's lot stands for its place in its kind, which spares a sort of all the facts.
    size * share * (1 - share) / (0.5 + answered + size * (lot - first_lot)) AS priority
FROM open
JOIN kinds USING (relation, band)
