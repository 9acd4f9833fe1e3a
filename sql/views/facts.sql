-- The public views of the graph. Every public view shows names instead of ids, and uses only SQL
-- that DuckDB 1.4 can read.

CREATE VIEW kgsql_store.named_entities AS
SELECT e.id, e.name, l.label, e.type, e.key
FROM kgsql_store.entities AS e
LEFT JOIN kgsql_store.labels AS l ON l.name = e.name;

CREATE VIEW kgsql_store.named_relations AS
SELECT r.id, r.name, l.label, r.arity
FROM kgsql_store.relations AS r
LEFT JOIN (
    SELECT name, arg_max(label, source_id) AS label
    FROM kgsql_store.source_labels
    WHERE labels_for <> 'entities' AND name IN (SELECT name FROM kgsql_store.relations)
    GROUP BY name
) AS l ON l.name = r.name;

CREATE VIEW kgsql.triples AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail,
    f.truth, f.split, s.name AS source,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM (
    SELECT head, relation, tail, truth, split, source_id FROM kgsql_store.facts
    UNION ALL
    SELECT head, relation, tail, 1::FLOAT, 'axiom', source_id FROM kgsql_store.axioms
) AS f
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail
LEFT JOIN kgsql_store.sources AS s ON s.source_id = f.source_id;

COMMENT ON VIEW kgsql.triples IS
    'Every loaded fact. The known ones have split train and truth above 0.';
COMMENT ON COLUMN kgsql.triples.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.triples.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.triples.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.triples.truth IS 'From 0 (known false) to 1 (true).';
COMMENT ON COLUMN kgsql.triples.split IS 'train, valid or test for a held-out fact, or axiom.';
COMMENT ON COLUMN kgsql.triples.source IS 'The source that states the fact.';
COMMENT ON COLUMN kgsql.triples.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.triples.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.triples.tail_label IS 'Display name of the tail, if any.';

CREATE VIEW kgsql.entities AS
SELECT name, label, type, key
FROM kgsql_store.named_entities
WHERE id > 0 AND id IN (
    SELECT head FROM kgsql_store.facts
    UNION SELECT tail FROM kgsql_store.facts
    UNION SELECT entity FROM kgsql_store.source_values
    UNION SELECT entity FROM kgsql_store.table_rows
);

COMMENT ON VIEW kgsql.entities IS 'Every entity that has a loaded fact or value, or is a row.';
COMMENT ON COLUMN kgsql.entities.name IS 'The name that facts use.';
COMMENT ON COLUMN kgsql.entities.label IS 'Display name, if any.';
COMMENT ON COLUMN kgsql.entities.type IS 'For a row of a table: its type.';
COMMENT ON COLUMN kgsql.entities.key IS 'For a row of a table: its key, as text.';

CREATE VIEW kgsql.relations AS
SELECT
    r.name, r.label, r.arity, coalesce(k.facts, 0) AS facts,
    a.room, a.inverse_room, a.loops, a.head_kind, a.tail_kind, a.missing, a.missing_basis
FROM kgsql_store.named_relations AS r
LEFT JOIN kgsql_store.assumptions AS a ON a.relation = r.id
LEFT JOIN (
    SELECT relation, count(*) AS facts FROM kgsql_store.known GROUP BY relation
) AS k ON k.relation = r.id
WHERE r.id IN (
    SELECT relation FROM kgsql_store.facts UNION SELECT unnest(relations) FROM kgsql_store.rules
);

COMMENT ON VIEW kgsql.relations IS 'Every relation that is in some loaded fact or rule.';
COMMENT ON COLUMN kgsql.relations.name IS 'The name that facts and rules use.';
COMMENT ON COLUMN kgsql.relations.label IS 'Display name, if any.';
COMMENT ON COLUMN kgsql.relations.arity IS '1 if its facts have no tail, else 2.';
COMMENT ON COLUMN kgsql.relations.facts IS 'How many known facts it has.';
COMMENT ON COLUMN kgsql.relations.room IS 'The most tails that a head has. NULL for no limit.';
COMMENT ON COLUMN kgsql.relations.inverse_room IS 'The most heads that a tail has.';
COMMENT ON COLUMN kgsql.relations.loops IS 'Whether it may relate an entity to itself.';
COMMENT ON COLUMN kgsql.relations.head_kind IS
    'Other relations that most of its heads have. ^ marks one that they are the tails of.';
COMMENT ON COLUMN kgsql.relations.tail_kind IS 'The same for its tails.';
COMMENT ON COLUMN kgsql.relations.missing IS
    'The share of its true facts that the graph is taken to lack.';
COMMENT ON COLUMN kgsql.relations.missing_basis IS
    'What that rests on: given, empty cells, held-out facts, other relations, or assumed.';
