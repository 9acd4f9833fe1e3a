-- The values of some attributes, each under a name that keeps its type.
SELECT
    entity AS head,
    attribute AS relation,
    CASE
        WHEN number IS NOT NULL THEN if(try_cast(text AS DOUBLE) = number, text, number::VARCHAR)
        WHEN date IS NOT NULL THEN if(date = date::DATE, date::DATE::VARCHAR, date::VARCHAR)
        ELSE text
    END AS name,
    number,
    date
FROM kgsql_store.source_values
WHERE attribute IN ({attributes})
