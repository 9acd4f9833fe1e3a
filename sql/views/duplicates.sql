CREATE VIEW kgsql.possible_duplicates AS
WITH decided AS (
    SELECT f.head, f.tail
    FROM kgsql_store.facts AS f
    JOIN kgsql_store.relations AS r ON r.id = f.relation
    WHERE r.name = 'http://www.w3.org/2002/07/owl#sameAs' AND f.split = 'train'
)
SELECT
    h.name AS head, 'http://www.w3.org/2002/07/owl#sameAs' AS relation, t.name AS tail,
    d.score, d.shared, h.label AS head_label, t.label AS tail_label
FROM kgsql_store.duplicates AS d
ANTI JOIN (SELECT head, tail FROM decided UNION ALL SELECT tail, head FROM decided) AS settled
    USING (head, tail)
JOIN kgsql_store.named_entities AS h ON h.id = d.head
JOIN kgsql_store.named_entities AS t ON t.id = d.tail;

COMMENT ON VIEW kgsql.possible_duplicates IS
    'Pairs of entities that look like one thing, from `kgsql duplicates`. Accept a row to join them.';
COMMENT ON COLUMN kgsql.possible_duplicates.head IS 'One entity.';
COMMENT ON COLUMN kgsql.possible_duplicates.relation IS 'Always owl:sameAs, so that a row is a fact.';
COMMENT ON COLUMN kgsql.possible_duplicates.tail IS 'The other entity.';
COMMENT ON COLUMN kgsql.possible_duplicates.score IS 'From 0 to 1. It orders the pairs, and is not calibrated.';
COMMENT ON COLUMN kgsql.possible_duplicates.shared IS 'The rarest neighbours and values that both have.';
COMMENT ON COLUMN kgsql.possible_duplicates.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.possible_duplicates.tail_label IS 'Display name of the tail, if any.';
