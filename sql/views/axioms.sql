CREATE VIEW kgsql.unused_axioms AS
SELECT h.name AS head, r.name AS relation, t.name AS tail, a.unused AS reason
FROM kgsql_store.axioms AS a
JOIN kgsql_store.entities AS h ON h.id = a.head
JOIN kgsql_store.relations AS r ON r.id = a.relation
JOIN kgsql_store.entities AS t ON t.id = a.tail
WHERE a.unused IS NOT NULL;

COMMENT ON VIEW kgsql.unused_axioms IS 'The axioms that rules cannot express, or only in part.';
COMMENT ON COLUMN kgsql.unused_axioms.head IS 'The class or property that the axiom is about.';
COMMENT ON COLUMN kgsql.unused_axioms.relation IS 'The kind of axiom, such as rdfs:subClassOf.';
COMMENT ON COLUMN kgsql.unused_axioms.tail IS 'Its object. kgsql.triples spells out a blank node.';
COMMENT ON COLUMN kgsql.unused_axioms.reason IS 'What no rule can say.';
