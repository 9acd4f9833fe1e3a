-- A certain fact is here as soon as it is grounded, and so before any model exists.
CREATE VIEW kgsql_store.all_facts AS
SELECT head, relation, tail, round(truth::DOUBLE, 7) AS probability, 'known' AS status
FROM kgsql_store.known
UNION ALL
SELECT head, relation, tail, max(probability), 'inferred'
FROM (
    SELECT head, relation, tail, probability FROM kgsql_store.inferred_facts
    UNION ALL
    SELECT head, relation, tail, 1 FROM kgsql_store.certain_facts
) AS likely
ANTI JOIN (SELECT * FROM kgsql_store.facts WHERE split = 'train') AS settled
    USING (head, relation, tail)
GROUP BY head, relation, tail;

CREATE VIEW kgsql.all_facts AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail, f.probability, f.status,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM kgsql_store.all_facts AS f
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail;

COMMENT ON VIEW kgsql.all_facts IS 'The known facts and the inferred ones together.';
COMMENT ON COLUMN kgsql.all_facts.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.all_facts.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.all_facts.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.all_facts.probability IS 'For a known fact, its truth.';
COMMENT ON COLUMN kgsql.all_facts.status IS 'known or inferred.';
COMMENT ON COLUMN kgsql.all_facts.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.all_facts.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.all_facts.tail_label IS 'Display name of the tail, if any.';
