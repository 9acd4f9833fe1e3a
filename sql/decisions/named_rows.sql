-- The ids of each row of kgsql_named. A name comes first, and a label counts if only one name has it.
WITH spelt AS (
    SELECT head AS text FROM kgsql_named UNION SELECT tail FROM kgsql_named
),
entities AS MATERIALIZED (
    SELECT text, coalesce(any_value(id) FILTER (exact), if(count(*) = 1, any_value(id), NULL)) AS id
    FROM (
        SELECT name AS text, id, true AS exact FROM kgsql_store.entities
        UNION ALL
        SELECT label, id, false FROM kgsql_store.named_entities
    )
    SEMI JOIN spelt USING (text)
    GROUP BY text
),
relations AS (
    SELECT text, coalesce(any_value(id) FILTER (exact), if(count(*) = 1, any_value(id), NULL)) AS id
    FROM (
        SELECT name AS text, id, true AS exact FROM kgsql_store.relations
        UNION ALL
        SELECT label, id, false FROM kgsql_store.named_relations
    )
    GROUP BY text
)
SELECT
    n.line, h.id AS head, r.id AS relation, if(n.tail IS NULL, 0, t.id) AS tail, n.truth,
    h.id IS NOT NULL AND r.id IS NOT NULL AND (n.tail IS NULL) = (stored.arity = 1)
        AND (n.tail IS NULL OR t.id IS NOT NULL) AS fits
FROM kgsql_named AS n
LEFT JOIN entities AS h ON h.text = n.head
LEFT JOIN relations AS r ON r.text = n.relation
LEFT JOIN entities AS t ON t.text = n.tail
LEFT JOIN kgsql_store.relations AS stored ON stored.id = r.id
