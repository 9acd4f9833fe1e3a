CREATE VIEW kgsql_store.judged_decisions AS
SELECT
    *,
    CASE
        WHEN undone_at IS NOT NULL THEN 'undone'
        WHEN row_number() OVER (
            PARTITION BY head, relation, tail ORDER BY undone_at IS NOT NULL, batch DESC, truth
        ) = 1 THEN 'standing'
        ELSE 'replaced'
    END AS status
FROM kgsql_store.decisions;

CREATE VIEW kgsql.decisions AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail,
    CASE WHEN d.truth > 0 THEN 'accepted' ELSE 'rejected' END AS decision,
    d.reviewer, d.decided_at, d.status, d.probability, d.was_known, d.batch, s.name AS source,
    d.undone_by, d.undone_at,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM kgsql_store.judged_decisions AS d
JOIN kgsql_store.named_entities AS h ON h.id = d.head
JOIN kgsql_store.named_relations AS r ON r.id = d.relation
JOIN kgsql_store.named_entities AS t ON t.id = d.tail
LEFT JOIN kgsql_store.sources AS s ON s.source_id = d.source_id;

COMMENT ON VIEW kgsql.decisions IS 'Every decision of a review, with who made it and when.';
COMMENT ON COLUMN kgsql.decisions.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.decisions.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.decisions.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.decisions.decision IS 'accepted (the fact is true) or rejected (false).';
COMMENT ON COLUMN kgsql.decisions.reviewer IS 'Who made it.';
COMMENT ON COLUMN kgsql.decisions.decided_at IS 'When, in UTC.';
COMMENT ON COLUMN kgsql.decisions.status IS
    'standing, replaced by a later decision on the same fact, or undone.';
COMMENT ON COLUMN kgsql.decisions.probability IS
    'The chance that the fact is true, as kgsql stated it at the time. NULL if it stated none.';
COMMENT ON COLUMN kgsql.decisions.was_known IS 'True if a source stated the fact already.';
COMMENT ON COLUMN kgsql.decisions.batch IS 'The same for facts decided together. Rises with time.';
COMMENT ON COLUMN kgsql.decisions.source IS 'The source that `sources drop` removes it with.';
COMMENT ON COLUMN kgsql.decisions.undone_by IS 'Who took it back, if anyone did.';
COMMENT ON COLUMN kgsql.decisions.undone_at IS 'When, in UTC.';
COMMENT ON COLUMN kgsql.decisions.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.decisions.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.decisions.tail_label IS 'Display name of the tail, if any.';
