CREATE VIEW kgsql.attributes AS
SELECT e.name AS entity, r.name AS attribute, v.text AS value, v.number, v.date
FROM kgsql_store.entity_values AS v
JOIN kgsql_store.entities AS e ON e.id = v.entity
JOIN kgsql_store.relations AS r ON r.id = v.attribute;

COMMENT ON VIEW kgsql.attributes IS
    'Text, numbers and dates, from columns, `load --attributes` and RDF literals.';
COMMENT ON COLUMN kgsql.attributes.entity IS 'The entity that has the value.';
COMMENT ON COLUMN kgsql.attributes.attribute IS 'The name that rules use for it.';
COMMENT ON COLUMN kgsql.attributes.value IS 'The value, as it was written.';
COMMENT ON COLUMN kgsql.attributes.number IS 'The value as a number, if it is one.';
COMMENT ON COLUMN kgsql.attributes.date IS 'The value as a date and time in UTC, if it is one.';

CREATE VIEW kgsql.columns AS
SELECT
    c.table_name AS "table", c.name AS "column", c.kind, c.in_key, r.name AS relation,
    c.tail_type AS type, s.name AS source
FROM kgsql_store.table_columns AS c
JOIN kgsql_store.sources AS s ON s.source_id = c.source_id
LEFT JOIN kgsql_store.relations AS r ON r.id = c.relation
ORDER BY c.source_id, c.position;

COMMENT ON VIEW kgsql.columns IS 'How each column of the loaded tables was read.';
COMMENT ON COLUMN kgsql.columns."table" IS 'The table''s name.';
COMMENT ON COLUMN kgsql.columns."column" IS 'The column''s name.';
COMMENT ON COLUMN kgsql.columns.kind IS 'key, link, category, number, date, text or ignore.';
COMMENT ON COLUMN kgsql.columns.in_key IS 'Whether it is the key, or a part of it.';
COMMENT ON COLUMN kgsql.columns.relation IS 'The relation or attribute that holds its cells.';
COMMENT ON COLUMN kgsql.columns.type IS 'For a link or a category: the type of its entities.';
COMMENT ON COLUMN kgsql.columns.source IS 'The source that holds the table.';
