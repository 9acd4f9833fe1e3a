-- What a source holds, and how much of it its new reading lacks. A fact whose truth or split has
-- changed is still there, unless it has turned from true to false or back.
WITH facts AS (
    SELECT head, relation, tail, truth > 0 AS holds
    FROM kgsql_store.assertions
    WHERE source_id = {source_id}
),
new_facts AS (SELECT head, relation, tail, truth > 0 AS holds FROM kgsql_new_facts),
cells AS (SELECT entity, attribute FROM kgsql_store.source_values WHERE source_id = {source_id}),
labels AS (SELECT name FROM kgsql_store.source_labels WHERE source_id = {source_id})
SELECT 'facts', (SELECT count(*) FROM facts), count(*)
FROM facts ANTI JOIN new_facts USING (head, relation, tail, holds)
UNION ALL
SELECT 'values', (SELECT count(*) FROM cells), count(*)
FROM cells ANTI JOIN kgsql_new_values USING (entity, attribute)
UNION ALL
SELECT 'labels', (SELECT count(*) FROM labels), count(*)
FROM labels ANTI JOIN kgsql_new_labels USING (name);
