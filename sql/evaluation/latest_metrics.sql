SELECT split, scorer, relation, metric, value, queries, split = 'valid' AS tuned_on, low, high
FROM kgsql.metrics
WHERE run_id = (SELECT max(run_id) FROM kgsql.runs) AND (relation IS NULL OR {by_relation})
ORDER BY
    split DESC, relation NULLS FIRST, list_position(['baseline', 'embedding', 'rules', 'joint'], scorer),
    list_position(['', 'tail_', 'head_'], regexp_extract(metric, '^(tail_|head_)')),
    list_position(['mrr', 'hits@1', 'hits@3', 'hits@10', 'auc', 'accuracy'], regexp_replace(metric, '^(tail_|head_)', ''))
