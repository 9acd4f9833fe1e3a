-- The commonest questions. Each takes names or labels. A parameter would shadow a column of the
-- same name, hence `the_`.
CREATE MACRO kgsql.answers(the_head, the_relation) AS TABLE
SELECT tail, tail_label, probability, status
FROM (
    SELECT *, truth::DOUBLE AS probability, 'known' AS status
    FROM kgsql.triples
    WHERE split = 'train' AND truth > 0
    UNION ALL BY NAME
    SELECT *, 'inferred' AS status FROM kgsql.inferred_facts
)
WHERE the_head IN (head, head_label) AND the_relation IN (relation, relation_label)
ORDER BY status DESC, probability DESC, tail;

COMMENT ON MACRO TABLE kgsql.answers IS
    'The known and then the inferred answers to (head, relation, ?).';

CREATE MACRO kgsql.reasons(the_head, the_relation, the_tail) AS TABLE
SELECT e.rule_id, r.rule, r.confidence, r.weight, e.premises
FROM kgsql.evidence AS e
JOIN kgsql.rules AS r ON r.rule_id = e.rule_id
WHERE the_head IN (e.head, e.head_label)
    AND the_relation IN (e.relation, e.relation_label)
    AND (the_tail IN (e.tail, e.tail_label) OR (the_tail IS NULL AND e.tail IS NULL))
ORDER BY r.confidence DESC, e.rule_id, e.premises;

COMMENT ON MACRO TABLE kgsql.reasons IS
    'The rule instances behind an inferred fact. The tail of a unary fact is NULL.';

CREATE MACRO kgsql.similar_entities(the_entity, top := 10) AS TABLE
SELECT other.name, other.label, array_cosine_similarity(one.vector, other.vector) AS similarity
FROM (
    SELECT name, vector
    FROM kgsql.entity_embeddings
    WHERE the_entity IN (name, label)
    ORDER BY name = the_entity DESC, name
    LIMIT 1
) AS one
JOIN kgsql.entity_embeddings AS other ON other.name <> one.name
ORDER BY similarity DESC, other.name
LIMIT top;

COMMENT ON MACRO TABLE kgsql.similar_entities IS
    'The entities whose vectors are nearest to this one, by cosine.';
