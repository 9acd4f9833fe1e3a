-- A hold-out hides facts and not values. So a literal or a number that is also the answer of a fact
-- counts only if that answer is too rare to be predicted from it.
(
    FROM kgsql_store.entity_values
    QUALIFY count(*) OVER (PARTITION BY attribute, text) < 3
        OR attribute NOT IN (SELECT relation FROM kgsql_store.known)
)
