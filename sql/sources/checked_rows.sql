(
    -- A row with a `reason` is skipped and counted. A row with a `flaw` stops the load.
    SELECT
        line, head, relation, tail, split, given_truth, truth,
        CASE
            WHEN head IS NULL THEN 'empty head'
            WHEN relation IS NULL THEN 'empty relation'
            WHEN tail IS NULL AND NOT {may_lack_tail} THEN 'empty tail'
            WHEN given_truth IS NULL THEN {no_truth}
        END AS reason,
        CASE
            -- Counting bytes is free, and rules out nearly every name.
            WHEN greatest(strlen(head), strlen(relation), strlen(tail)) > {longest}
                AND greatest(length(head), length(relation), length(tail)) > {longest} THEN 'name'
            WHEN given_truth IS NOT NULL AND NOT coalesce(truth BETWEEN 0 AND 1, false) THEN 'truth'
            WHEN split NOT IN ('train', 'valid', 'test') THEN 'split'
        END AS flaw
    FROM (
        SELECT
            * EXCLUDE (truth),
            given.truth AS given_truth,
            CASE
                WHEN given.truth = '1' OR lower(given.truth) IN {yes} THEN 1
                WHEN lower(given.truth) IN {no} THEN 0
                WHEN given.truth LIKE '%\%' ESCAPE '\'
                    THEN try_cast(trim(replace(given.truth[:-2], ',', '.')) AS DOUBLE) / 100
                ELSE try_cast(replace(given.truth, ',', '.') AS DOUBLE)
            END AS truth
        FROM ({rows}) AS given
    )
)
