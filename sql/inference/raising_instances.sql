-- A user's rule may have raised a fact from inferred premises, which grounding never saw.
INSERT INTO kgsql_instances
SELECT head, relation, tail, rule_id, list_transform(facts, lambda f: (f.head, f.relation, f.tail))
FROM kgsql_store.moves
SEMI JOIN kgsql_store.inferred_facts USING (head, relation, tail)
ANTI JOIN kgsql_instances USING (head, relation, tail, rule_id)
WHERE cause = 'rule' AND rule_id IN (
    SELECT rule_id FROM kgsql_store.rules JOIN kgsql_store.shapes USING (shape)
    WHERE len(conclusions) = 1
)
