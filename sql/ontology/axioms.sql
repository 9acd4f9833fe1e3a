-- The axioms by name, without the plain declarations of individuals, which may be millions.
SELECT axiom.rowid AS row, h.name AS head, r.name AS relation, t.name AS tail
FROM kgsql_store.axioms AS axiom
JOIN kgsql_store.entities AS h ON h.id = axiom.head
JOIN kgsql_store.relations AS r ON r.id = axiom.relation
JOIN kgsql_store.entities AS t ON t.id = axiom.tail
WHERE r.name ^@ 'http://www.w3.org/' AND t.name <> 'http://www.w3.org/2002/07/owl#NamedIndividual'
ORDER BY head, relation, tail
