-- The start of each query about some facts, which come as a JSON array of [head, relation, tail].
WITH asked AS (
    SELECT given.position, h.id AS head, r.id AS relation, t.id AS tail
    FROM (
        SELECT unnest(facts) AS fact, unnest(range(len(facts))) AS position
        FROM (SELECT from_json($facts, '[["VARCHAR"]]') AS facts)
    ) AS given
    JOIN kgsql_store.entities AS h ON h.name = given.fact[1]
    JOIN kgsql_store.relations AS r ON r.name = given.fact[2]
    JOIN kgsql_store.entities AS t ON t.name IS NOT DISTINCT FROM given.fact[3]
)
