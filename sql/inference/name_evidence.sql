-- Spells out the premises of each rule instance. Reads kgsql_instances, whose atoms are ids.
INSERT INTO kgsql_store.evidence
SELECT
    head, relation, tail, rule_id,
    list({'head': h.name, 'relation': r.name, 'tail': t.name} ORDER BY position)
FROM (
    SELECT *, unnest(atoms) AS atom, generate_subscripts(atoms, 1) AS position
    FROM (SELECT *, row_number() OVER () AS instance FROM (SELECT DISTINCT * FROM kgsql_instances))
)
JOIN kgsql_store.entities AS h ON h.id = atom.h
JOIN kgsql_store.relations AS r ON r.id = atom.r
JOIN kgsql_store.entities AS t ON t.id = atom.t
GROUP BY instance, head, relation, tail, rule_id
ORDER BY ALL
