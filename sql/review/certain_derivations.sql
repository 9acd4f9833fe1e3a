-- For each certain fact asked, the derivation that it keeps.
, wanted AS MATERIALIZED (
    FROM kgsql_store.certain_facts SEMI JOIN asked USING (head, relation, tail)
),
premises AS (
    SELECT position, rule_id, unnest(premises) AS atom, generate_subscripts(premises, 1) AS place
    FROM asked JOIN ({derivations}) USING (head, relation, tail)
)
SELECT position, rule_id, list({{'head': h.name, 'relation': r.name, 'tail': t.name}} ORDER BY place)
FROM premises
JOIN kgsql_store.entities AS h ON h.id = atom.head
JOIN kgsql_store.relations AS r ON r.id = atom.relation
JOIN kgsql_store.entities AS t ON t.id = atom.tail
GROUP BY position, rule_id
