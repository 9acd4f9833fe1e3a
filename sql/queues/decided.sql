SELECT
    head, relation, tail, was_known AS known, if(was_known, 1 - probability, probability) AS chance,
    truth > 0 AS accepted, reviewer, batch AS priority
FROM kgsql_store.judged_decisions
WHERE status = 'standing'
