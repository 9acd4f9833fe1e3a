-- A view remembers its column types, so this file runs again whenever the vectors change length.
CREATE OR REPLACE VIEW kgsql.entity_embeddings AS
SELECT e.name, e.label, v.vector
FROM kgsql_store.entity_embeddings AS v
JOIN kgsql_store.named_entities AS e ON e.id = v.entity
WHERE e.id > 0;

COMMENT ON VIEW kgsql.entity_embeddings IS 'The learned vector of each entity of the known facts.';
COMMENT ON COLUMN kgsql.entity_embeddings.name IS 'The entity.';
COMMENT ON COLUMN kgsql.entity_embeddings.label IS 'Display name, if any.';
COMMENT ON COLUMN kgsql.entity_embeddings.vector IS 'Its vector, as FLOAT[n].';

CREATE OR REPLACE VIEW kgsql.relation_embeddings AS
SELECT r.name, r.label, v.vector, v.inverse_vector
FROM kgsql_store.relation_embeddings AS v
JOIN kgsql_store.named_relations AS r ON r.id = v.relation;

COMMENT ON VIEW kgsql.relation_embeddings IS 'The learned vectors of each relation.';
COMMENT ON COLUMN kgsql.relation_embeddings.name IS 'The relation.';
COMMENT ON COLUMN kgsql.relation_embeddings.label IS 'Display name, if any.';
COMMENT ON COLUMN kgsql.relation_embeddings.vector IS 'Its vector from head to tail.';
COMMENT ON COLUMN kgsql.relation_embeddings.inverse_vector IS 'Its vector from tail to head.';
