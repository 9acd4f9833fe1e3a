CREATE VIEW kgsql.ranks AS
SELECT
    k.run_id, k.split, k.scorer, k.direction,
    h.name AS head, r.name AS relation, t.name AS tail, k.rank
FROM kgsql_store.ranks AS k
JOIN kgsql_store.entities AS h ON h.id = k.head
JOIN kgsql_store.relations AS r ON r.id = k.relation
JOIN kgsql_store.entities AS t ON t.id = k.tail;

COMMENT ON VIEW kgsql.ranks IS 'The rank of each held-out answer, from which the metrics come.';
COMMENT ON COLUMN kgsql.ranks.run_id IS 'The training run. See kgsql.runs.';
COMMENT ON COLUMN kgsql.ranks.split IS 'valid (tuned on) or test.';
COMMENT ON COLUMN kgsql.ranks.scorer IS 'As in kgsql.metrics.';
COMMENT ON COLUMN kgsql.ranks.direction IS 'The end that was asked for: head or tail.';
COMMENT ON COLUMN kgsql.ranks.head IS 'The head of the held-out fact.';
COMMENT ON COLUMN kgsql.ranks.relation IS 'Its relation.';
COMMENT ON COLUMN kgsql.ranks.tail IS 'Its tail. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.ranks.rank IS
    'From 1, without other true answers. A tie takes the mean. NULL if an entity is unseen.';
