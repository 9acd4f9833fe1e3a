-- The results of `fill` and `check`. A decision on a cell takes it out of these views at once.
CREATE VIEW kgsql.filled_cells AS
SELECT
    c.table_name AS "table", coalesce(h.key, h.name) AS key, c.column_name AS "column",
    -- A value that only a rule names has no key of its own.
    coalesce(
        t.key,
        CASE WHEN c.table_name IS NULL THEN t.name ELSE regexp_replace(t.name, '^[^:]*:', '') END
    ) AS value,
    c.probability, c.reason,
    h.name AS head, r.name AS relation, t.name AS tail, t.label AS value_label
FROM kgsql_store.open_cell_answers AS c
JOIN kgsql_store.entities AS h ON h.id = c.head
JOIN kgsql_store.relations AS r ON r.id = c.relation
JOIN kgsql_store.named_entities AS t ON t.id = c.tail
WHERE c.reason IS NOT NULL;

COMMENT ON VIEW kgsql.filled_cells IS 'The likeliest value of each empty cell that `fill` was asked for.';
COMMENT ON COLUMN kgsql.filled_cells."table" IS 'The table. NULL for a relation that is no column.';
COMMENT ON COLUMN kgsql.filled_cells.key IS 'The row''s key, as text. A composite key has commas.';
COMMENT ON COLUMN kgsql.filled_cells."column" IS 'The column.';
COMMENT ON COLUMN kgsql.filled_cells.value IS 'The value, as the column would hold it.';
COMMENT ON COLUMN kgsql.filled_cells.probability IS 'The chance that it is right.';
COMMENT ON COLUMN kgsql.filled_cells.reason IS 'What speaks most for it.';
COMMENT ON COLUMN kgsql.filled_cells.head IS 'The row, as the head of a fact.';
COMMENT ON COLUMN kgsql.filled_cells.relation IS 'The column, as the relation of a fact.';
COMMENT ON COLUMN kgsql.filled_cells.tail IS 'The value, as the tail of a fact.';
COMMENT ON COLUMN kgsql.filled_cells.value_label IS 'Display name of a linked row, if any.';

CREATE VIEW kgsql.suspect_cells AS
SELECT
    c.table_name AS "table", h.key, c.column_name AS "column",
    c.value, c.suggestion, c.probability, c.reason,
    h.name AS head, r.name AS relation,
    k.tail_type || ':' || c.value AS tail, k.tail_type || ':' || c.suggestion AS suggested_tail
FROM kgsql_store.cell_suspicions AS c
ANTI JOIN (
    SELECT * FROM kgsql_store.facts WHERE reviewed AND split = 'train'
) AS decided USING (head, relation)
JOIN kgsql_store.entities AS h ON h.id = c.head
JOIN kgsql_store.relations AS r ON r.id = c.relation
JOIN (
    SELECT table_name, name, min(tail_type) AS tail_type FROM kgsql_store.table_columns GROUP BY ALL
) AS k ON k.table_name = c.table_name AND k.name = c.column_name;

COMMENT ON VIEW kgsql.suspect_cells IS 'The cells that `check` finds likelier wrong than right.';
COMMENT ON COLUMN kgsql.suspect_cells."table" IS 'The table.';
COMMENT ON COLUMN kgsql.suspect_cells.key IS 'The row''s key, as text. A composite key has commas.';
COMMENT ON COLUMN kgsql.suspect_cells."column" IS 'The column.';
COMMENT ON COLUMN kgsql.suspect_cells.value IS 'What the cell holds. NULL if it is empty.';
COMMENT ON COLUMN kgsql.suspect_cells.suggestion IS 'What it most likely should hold, if that can be told.';
COMMENT ON COLUMN kgsql.suspect_cells.probability IS 'The chance that the cell is wrong.';
COMMENT ON COLUMN kgsql.suspect_cells.reason IS 'What speaks most against it.';
COMMENT ON COLUMN kgsql.suspect_cells.head IS 'The row, as the head of a fact.';
COMMENT ON COLUMN kgsql.suspect_cells.relation IS 'The column, as a relation or attribute.';
COMMENT ON COLUMN kgsql.suspect_cells.tail IS 'For a link or a category: the value, as a tail.';
COMMENT ON COLUMN kgsql.suspect_cells.suggested_tail IS 'The same for the suggestion.';

CREATE VIEW kgsql.dependencies AS
SELECT table_name AS "table", rule, determinants, column_name AS "column", rows, exceptions
FROM kgsql_store.dependencies;

COMMENT ON VIEW kgsql.dependencies IS 'The columns that determine another, as `check` found them.';
COMMENT ON COLUMN kgsql.dependencies."table" IS 'The table.';
COMMENT ON COLUMN kgsql.dependencies.rule IS 'The dependency, in the rule language.';
COMMENT ON COLUMN kgsql.dependencies.determinants IS 'Rows that agree in these columns...';
COMMENT ON COLUMN kgsql.dependencies."column" IS '...also agree in this one.';
COMMENT ON COLUMN kgsql.dependencies.rows IS 'The rows on which it could be tested.';
COMMENT ON COLUMN kgsql.dependencies.exceptions IS 'Those of them that differ from their group.';
