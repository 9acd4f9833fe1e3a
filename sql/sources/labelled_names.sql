-- How many names have a label, whether all are numbers, how many are entities and relations,
-- and how many had another label. Then the graph's entities and relations.
WITH given AS (SELECT DISTINCT name, label FROM ({labels}) WHERE name IS NOT NULL)
SELECT
    count(*),
    bool_and(regexp_full_match(name, '\d+')),
    count(*) FILTER (name IN (SELECT name FROM kgsql_store.entities)),
    count(*) FILTER (name IN (SELECT name FROM kgsql_store.relations)),
    count(*) FILTER (
        name IN (SELECT name FROM kgsql_store.labels ANTI JOIN given USING (name, label))
    ),
    (SELECT count(*) FROM kgsql_store.entities WHERE id > 0),
    (SELECT count(*) FROM kgsql_store.relations)
FROM (SELECT DISTINCT name FROM given);
