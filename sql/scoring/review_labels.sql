-- Each triple that was a candidate until a user found it true or false, with its first belief.
SELECT believed.*, decided.truth > 0 AS "true"
FROM (
    FROM kgsql_store.reviewed_beliefs
    UNION ALL BY NAME
    SELECT head, relation, tail, belief, odds_missing, answered, rule_ids
    FROM kgsql_store.beliefs
    ANTI JOIN kgsql_store.reviewed_beliefs USING (head, relation, tail)
    WHERE {new_reviews} AND belief IS NOT NULL
) AS believed
JOIN (FROM kgsql_store.facts WHERE split = 'train' AND (reviewed OR truth = 0)) AS decided
    USING (head, relation, tail)
