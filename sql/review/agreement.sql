-- The standing decisions beside what kgsql had said. A claim is that an inferred fact is true, or
-- that a known one is wrong.
SELECT was_known, least(floor(chance * 5), 4)::INTEGER AS band, count(*), sum(chance), count(*) FILTER (upheld)
FROM (
    SELECT
        was_known, if(was_known, 1 - probability, probability) AS chance,
        (truth > 0) <> was_known AS upheld
    FROM kgsql_store.judged_decisions
    WHERE status = 'standing' AND probability IS NOT NULL
)
GROUP BY ALL
ORDER BY was_known, band DESC
