-- What a Spark table states of each relation. One that never has a tail is unary.
SELECT
    relation AS name,
    CASE WHEN count(tail) = 0 THEN 1 ELSE 2 END AS arity,
    count(*) AS stated,
    CASE
        WHEN relation IS NULL THEN 0
        WHEN count(tail) = 0 THEN count(head)
        ELSE count(head || tail)
    END AS usable,
    count(*) - count(CASE WHEN truth BETWEEN 0 AND 1 THEN 1 END) AS bad_truths
FROM kgsql_store.stated
GROUP BY relation
