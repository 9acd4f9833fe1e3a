-- Relations that store the same facts: nearly every fact of each has its copy in the other, as it
-- is or turned round. A symmetric relation is its own copy.
CREATE VIEW kgsql_store.copies AS
WITH pairs AS NOT MATERIALIZED (FROM kgsql_store.known WHERE tail <> 0 AND head <> tail),
sizes AS MATERIALIZED (SELECT relation, count(*) AS facts FROM pairs GROUP BY relation),
-- A few thousand facts of each relation tell, and bound the join.
asked AS MATERIALIZED (
    SELECT pairs.* FROM pairs
    JOIN sizes USING (relation)
    JOIN kgsql_store.entities AS h ON h.id = head
    JOIN kgsql_store.entities AS t ON t.id = tail
    WHERE facts >= 20 AND hash(h.name || t.name) % (facts // 2000 + 1) = 0
),
shared AS MATERIALIZED (
    SELECT one.relation, other.relation AS copy, turned, count(*) / any_value(asked) AS share
    FROM (
        SELECT head, relation, tail, false AS turned FROM asked
        UNION ALL SELECT tail, relation, head, true FROM asked
    ) AS one
    JOIN pairs AS other USING (head, tail)
    JOIN (SELECT relation, count(*) + 0.5 AS asked FROM asked GROUP BY relation) AS counted
        ON counted.relation = one.relation
    WHERE turned OR other.relation <> one.relation
    GROUP BY ALL
    HAVING share >= 0.95
)
SELECT * FROM shared
WHERE (copy, relation, turned) IN (SELECT (relation, copy, turned) FROM shared);

-- `first` is the name that a relation and its copies go by.
CREATE VIEW kgsql_store.copy_groups AS
SELECT relation, min(least(one.name, other.name)) AS first
FROM kgsql_store.copies
JOIN kgsql_store.relations AS one ON one.id = relation
JOIN kgsql_store.relations AS other ON other.id = copy
GROUP BY relation;
