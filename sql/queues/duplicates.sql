-- The relation has no id until a pair is decided, so it also comes by name.
SELECT
    h.id AS head, coalesce(r.id, -1) AS relation, t.id AS tail, d.relation AS relation_name,
    score AS chance, false AS calibrated, score AS priority,
    CASE
        WHEN len(shared) > 0 THEN 'Both have ' || array_to_string(shared, ', ') || '.'
        ELSE 'Their facts and values are alike.'
    END AS reason
FROM kgsql.possible_duplicates AS d
JOIN kgsql_store.entities AS h ON h.name = d.head
JOIN kgsql_store.entities AS t ON t.name = d.tail
LEFT JOIN kgsql_store.relations AS r ON r.name = d.relation
