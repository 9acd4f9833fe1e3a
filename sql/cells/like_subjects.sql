-- For a relation that is no column: the entities that resemble its subjects, by playing a part
-- that at least half of them play.
WITH subjects AS (SELECT DISTINCT head AS entity FROM kgsql_store.known WHERE relation = {relation}),
parts AS (
    SELECT head AS entity, relation, 'head' AS part FROM kgsql_store.known
    UNION SELECT tail, relation, 'tail' FROM kgsql_store.known
    UNION SELECT entity, attribute, 'value' FROM kgsql_store.source_values
),
usual AS (
    SELECT relation, part FROM parts SEMI JOIN subjects USING (entity)
    GROUP BY ALL HAVING 2 * count(*) >= (SELECT count(*) FROM subjects)
)
SELECT DISTINCT entity FROM parts SEMI JOIN usual USING (relation, part)
