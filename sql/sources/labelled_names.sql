-- How many names have a label, whether all are numbers, and how many are entities and relations.
SELECT
    count(*),
    bool_and(regexp_full_match(name, '\d+')),
    count(*) FILTER (name IN (SELECT name FROM kgsql_store.entities)),
    count(*) FILTER (name IN (SELECT name FROM kgsql_store.relations)),
    (SELECT count(*) FROM kgsql_store.entities WHERE id > 0),
    (SELECT count(*) FROM kgsql_store.relations)
FROM (SELECT DISTINCT name FROM ({labels}) WHERE name IS NOT NULL);
