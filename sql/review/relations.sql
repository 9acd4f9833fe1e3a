-- Each relation's size, and the joint score's accuracy on it in the split `$split`.
SELECT
    r.name, r.label, r.facts, coalesce(i.inferred, 0) AS inferred,
    m.mrr, m.first, m.hits, m.queries
FROM kgsql.relations AS r
LEFT JOIN (
    SELECT relation, count(*) AS inferred FROM kgsql.inferred_facts GROUP BY relation
) AS i ON i.relation = r.name
LEFT JOIN (
    SELECT
        relation,
        any_value(value) FILTER (metric = 'mrr') AS mrr,
        any_value(value) FILTER (metric = 'hits@1') AS first,
        any_value(value) FILTER (metric = 'hits@10') AS hits,
        any_value(queries) FILTER (metric = 'mrr') AS queries
    FROM kgsql.metrics
    WHERE run_id = (SELECT max(run_id) FROM kgsql.runs) AND split = $split AND scorer = 'joint'
    GROUP BY relation
) AS m ON m.relation = r.name
ORDER BY r.facts DESC, r.name
