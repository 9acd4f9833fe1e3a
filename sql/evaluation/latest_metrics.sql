SELECT split, scorer, relation, metric, value, queries, split = 'valid' AS tuned_on
FROM kgsql.metrics
WHERE run_id = (SELECT max(run_id) FROM kgsql.runs) AND (relation IS NULL OR {by_relation})
ORDER BY
    split DESC, relation NULLS FIRST, list_position(['embedding', 'rules', 'joint'], scorer),
    list_position(['mrr', 'hits@1', 'hits@3', 'hits@10', 'auc', 'accuracy'], metric)
