-- The rules that are `$cited` or have a weight, and the `$top` that matter most: the user's own,
-- then those behind most inferred facts. Each has its weights through the last training run.
SELECT
    r.*, coalesce(i.inferred, 0) AS inferred, w.steps, w.weights,
    row_number() OVER (
        ORDER BY r.origin <> 'user', i.inferred DESC NULLS LAST, r.support DESC, r.rule_id
    ) AS place
FROM kgsql.rules AS r
LEFT JOIN (
    SELECT best_rule_id, count(*) AS inferred FROM kgsql.inferred_facts GROUP BY best_rule_id
) AS i ON i.best_rule_id = r.rule_id
LEFT JOIN (
    SELECT rule_id, list(step ORDER BY step) AS steps, list(weight ORDER BY step) AS weights
    FROM kgsql.rule_weights
    WHERE run_id = (SELECT max(run_id) FROM kgsql.runs)
    GROUP BY rule_id
) AS w ON w.rule_id = r.rule_id
QUALIFY place <= $top OR r.weight IS NOT NULL OR list_contains($cited::INTEGER[], r.rule_id)
ORDER BY place
