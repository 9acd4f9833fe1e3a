-- What is known of some entities: for each relation and direction, how many other entities it leads
-- to, and a few of them. Values come as if they were such entities.
WITH ends AS MATERIALIZED (
    SELECT id FROM kgsql_store.entities
    WHERE name IN (SELECT unnest(from_json({names}, '["VARCHAR"]')))
),
edges AS (
    SELECT head AS id, relation, true AS outward, tail AS other
    FROM kgsql_store.known SEMI JOIN ends ON ends.id = head
    UNION ALL
    SELECT tail, relation, false, head
    FROM kgsql_store.known SEMI JOIN ends ON ends.id = tail
    WHERE tail > 0
),
grouped AS (
    SELECT id, relation, outward, count(*) AS size, unnest(min(other, {named})) AS other
    FROM edges
    GROUP BY id, relation, outward
),
lines AS (
    SELECT g.id, relation, outward, size, list(o.name ORDER BY o.name) AS others
    FROM grouped AS g JOIN kgsql_store.entities AS o ON o.id = g.other
    GROUP BY ALL
    UNION ALL
    SELECT entity, attribute, true, count(*), min(left(text, 200), {named})
    FROM kgsql_store.source_values SEMI JOIN ends ON ends.id = entity
    GROUP BY entity, attribute
)
SELECT e.name, r.name, outward, size, others
FROM lines
JOIN kgsql_store.entities AS e ON e.id = lines.id
JOIN kgsql_store.relations AS r ON r.id = lines.relation
ORDER BY NOT outward, size > {named}, r.name
