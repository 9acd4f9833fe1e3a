-- The stored evidence of each fact asked: one instance of each rule, its best rule first.
SELECT asked.position, e.rule_id, min(e.premises)
FROM asked
JOIN kgsql_store.evidence AS e USING (head, relation, tail)
JOIN kgsql_store.inferred_facts AS inferred USING (head, relation, tail)
JOIN kgsql.rules AS r ON r.rule_id = e.rule_id
GROUP BY asked.position, e.rule_id, inferred.best_rule_id, r.confidence
ORDER BY asked.position, e.rule_id = inferred.best_rule_id DESC, r.confidence DESC, e.rule_id
