(
    -- A row with a `reason` is skipped and counted. A row with a `flaw` stops the load.
    SELECT
        line, head, relation, tail, split, given_truth, truth,
        if({odd_names} AND tail IS NULL, 1, 2) AS arity,
        CASE
            WHEN {odd_names} AND head IS NULL THEN 'empty head'
            WHEN relation IS NULL THEN 'empty relation'
            WHEN {odd_names} AND tail IS NULL AND NOT {may_lack_tail} THEN 'empty tail'
            WHEN given_truth IS NULL THEN {no_truth}
            -- Counting bytes is free, and rules out nearly every name.
            WHEN strlen(relation) > {longest} AND length(relation) > {longest} THEN {too_long}
            WHEN {odd_names} AND greatest(strlen(head), strlen(tail)) > {longest}
                AND greatest(length(head), length(tail)) > {longest} THEN {too_long}
        END AS reason,
        CASE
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
