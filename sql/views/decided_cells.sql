-- Each suspect cell as a fact that can be decided. Text, a number or a date becomes a literal, as in
-- RDF. An empty cell has no fact to doubt, so its suggestion is put forward in its place.
CREATE VIEW kgsql_store.suspect_cell_facts AS
SELECT
    head, relation, stated IS NOT NULL AS known, probability, reason,
    coalesce(stated, suggested) AS tail_name,
    CASE WHEN stated IS NOT NULL THEN suggested END AS replacement_name
FROM (
    SELECT
        c.*,
        coalesce(k.tail_type || ':' || c.value, to_json(c.value)::VARCHAR) AS stated,
        coalesce(k.tail_type || ':' || c.suggestion, to_json(c.suggestion)::VARCHAR) AS suggested
    FROM kgsql_store.cell_suspicions AS c
    JOIN (
        SELECT relation, min(tail_type) AS tail_type FROM kgsql_store.table_columns GROUP BY relation
    ) AS k USING (relation)
)
WHERE coalesce(stated, suggested) IS NOT NULL;
