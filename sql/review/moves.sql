-- What moved the fact asked in the joint step, in order, with the other atoms by name.
SELECT
    cause, rule_id, probability,
    (
        SELECT list({'head': h.name, 'relation': r.name, 'tail': t.name} ORDER BY place)
        FROM unnest(facts) WITH ORDINALITY AS atoms(atom, place)
        JOIN kgsql_store.entities AS h ON h.id = atom.head
        JOIN kgsql_store.relations AS r ON r.id = atom.relation
        JOIN kgsql_store.entities AS t ON t.id = atom.tail
    )
FROM kgsql_store.moves
SEMI JOIN asked USING (head, relation, tail)
ORDER BY position
