-- The `$top` rules that matter most: the user's own, then those behind most inferred facts.
SELECT r.*, coalesce(i.inferred, 0) AS inferred
FROM kgsql.rules AS r
LEFT JOIN (
    SELECT best_rule_id, count(*) AS inferred FROM kgsql.inferred_facts GROUP BY best_rule_id
) AS i ON i.best_rule_id = r.rule_id
ORDER BY r.origin <> 'user', i.inferred DESC NULLS LAST, r.support DESC, r.rule_id
LIMIT $top
