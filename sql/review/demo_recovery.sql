-- Each hidden fact, with its probability and best rule if it was inferred.
SELECT head, relation, tail, inferred.probability, r.rule
FROM kgsql_hidden_facts
LEFT JOIN kgsql.inferred_facts AS inferred USING (head, relation, tail)
LEFT JOIN kgsql.rules AS r ON r.rule_id = inferred.best_rule_id
ORDER BY inferred.probability DESC NULLS LAST, head, relation, tail
