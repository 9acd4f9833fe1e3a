-- The user's rules, with the cases that bear them out and, for a constraint, those that break it.
SELECT
    rule_id, shape, relations, constants, start_weight, fixed, certain, is_constraint,
    coalesce(support, 0) AS support,
    coalesce(greatest(pca_body_size - support, refuted), 0) AS against
FROM kgsql_store.rules
WHERE grounded AND {user_rules}
ORDER BY rule_id
