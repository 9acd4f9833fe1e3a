-- The public views of what inference found. They look at the facts as they are now, so a review
-- takes effect without another run.
CREATE VIEW kgsql.inferred_facts AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail,
    f.probability, f.calibrated, f.embedding_score, f.rule_score, f.best_rule_id,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM kgsql_store.inferred_facts AS f
ANTI JOIN (SELECT * FROM kgsql_store.facts WHERE split = 'train') AS settled
    USING (head, relation, tail)
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail;

COMMENT ON VIEW kgsql.inferred_facts IS
    'Facts that the graph lacks and that are likely to be true. Never a known or known-false fact.';
COMMENT ON COLUMN kgsql.inferred_facts.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.inferred_facts.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.inferred_facts.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.inferred_facts.probability IS 'The chance that the fact is true.';
COMMENT ON COLUMN kgsql.inferred_facts.calibrated IS
    'False where no held-out facts back the probability: the relation has too few, or a rule has raised it.';
COMMENT ON COLUMN kgsql.inferred_facts.embedding_score IS 'What the embedding alone says.';
COMMENT ON COLUMN kgsql.inferred_facts.rule_score IS 'What the rules alone say.';
COMMENT ON COLUMN kgsql.inferred_facts.best_rule_id IS
    'The strongest rule that concludes it. NULL if only the embedding speaks for it.';
COMMENT ON COLUMN kgsql.inferred_facts.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.inferred_facts.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.inferred_facts.tail_label IS 'Display name of the tail, if any.';

CREATE VIEW kgsql.evidence AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail, f.rule_id, f.premises,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM kgsql_store.evidence AS f
ANTI JOIN (SELECT * FROM kgsql_store.facts WHERE split = 'train') AS settled
    USING (head, relation, tail)
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail;

COMMENT ON VIEW kgsql.evidence IS 'The rule instances behind each inferred fact.';
COMMENT ON COLUMN kgsql.evidence.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.evidence.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.evidence.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.evidence.rule_id IS 'The rule that concludes the fact. See kgsql.rules.';
COMMENT ON COLUMN kgsql.evidence.premises IS
    'The known, derived or inferred facts that the rule matched, as a list of {head, relation, tail}.';
COMMENT ON COLUMN kgsql.evidence.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.evidence.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.evidence.tail_label IS 'Display name of the tail, if any.';

CREATE VIEW kgsql.suspect_facts AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail,
    CASE WHEN f.reviewed THEN 0 ELSE judged.suspicion END AS suspicion,
    suggested.name AS suggested_tail, s.name AS source,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label,
    suggested.label AS suggested_tail_label,
    CASE WHEN suggested.id IS NOT NULL THEN judged.suggested_probability END AS suggested_probability
FROM kgsql_store.facts AS f
LEFT JOIN kgsql_store.suspicions AS judged USING (head, relation, tail)
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail
LEFT JOIN kgsql_store.known_false AS settled
    ON (settled.head, settled.relation, settled.tail) = (f.head, f.relation, judged.suggested_tail)
LEFT JOIN kgsql_store.named_entities AS suggested
    ON suggested.id = CASE WHEN NOT f.reviewed AND settled.tail IS NULL THEN judged.suggested_tail END
LEFT JOIN kgsql_store.sources AS s ON s.source_id = f.source_id
WHERE f.split = 'train' AND f.truth > 0;

COMMENT ON VIEW kgsql.suspect_facts IS 'Every known fact, with the chance that it is wrong.';
COMMENT ON COLUMN kgsql.suspect_facts.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.suspect_facts.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.suspect_facts.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.suspect_facts.suspicion IS
    'The chance that it is wrong. 0 once a user has accepted the fact, and NULL until it is judged.';
COMMENT ON COLUMN kgsql.suspect_facts.suggested_tail IS 'A likelier tail, if any.';
COMMENT ON COLUMN kgsql.suspect_facts.suggested_probability IS
    'The chance that the suggested tail is the right one in its place.';
COMMENT ON COLUMN kgsql.suspect_facts.source IS 'The source that states the fact.';
COMMENT ON COLUMN kgsql.suspect_facts.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.suspect_facts.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.suspect_facts.tail_label IS 'Display name of the tail, if any.';
COMMENT ON COLUMN kgsql.suspect_facts.suggested_tail_label IS
    'Display name of the suggested tail, if any.';
