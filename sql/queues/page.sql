-- The start of a queue, in names. The empty row gives a default to each column that the queue lacks.
WITH page AS MATERIALIZED (
    FROM ({items})
    ORDER BY priority DESC, head, relation, tail
    LIMIT {limit}
)
SELECT
    h.name, coalesce(r.name, p.relation_name), coalesce(t.name, p.tail_name),
    coalesce(p.known, false), p.chance,
    coalesce(p.calibrated, true), s.name, coalesce(better.name, p.replacement_name),
    p.replacement_chance, p.accepted, p.reviewer, p.reason
FROM (
    FROM page
    UNION ALL BY NAME
    SELECT
        NULL AS known, NULL AS calibrated, NULL AS source_id, NULL AS replacement,
        NULL AS replacement_chance, NULL AS accepted, NULL AS reviewer, NULL AS reason,
        NULL AS relation_name, NULL AS tail_name, NULL AS replacement_name
    WHERE false
) AS p
JOIN kgsql_store.entities AS h ON h.id = p.head
LEFT JOIN kgsql_store.relations AS r ON r.id = p.relation
LEFT JOIN kgsql_store.entities AS t ON t.id = p.tail
LEFT JOIN kgsql_store.entities AS better ON better.id = p.replacement
LEFT JOIN kgsql_store.sources AS s ON s.source_id = p.source_id
ORDER BY p.priority DESC, p.head, p.relation, p.tail
