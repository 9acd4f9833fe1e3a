-- The entities of a table's type, of an RDF class or of a unary relation.
SELECT id FROM kgsql_store.entities WHERE type = $name
UNION
SELECT head
FROM kgsql_store.sure_facts
JOIN kgsql_store.named_relations AS r ON r.id = relation
JOIN kgsql_store.named_entities AS t ON t.id = tail
WHERE r.arity = 1 AND $name IN (r.name, r.label) OR r.name = $type AND $name IN (t.name, t.label)
