-- For each of the first three columns: its different names, how many of them are in each column,
-- and how many are fractions, words, spelt as relations often are, and known relations.
WITH names AS (
    SELECT name, list(DISTINCT place) AS places
    FROM (SELECT unnest([c0, c1, c2]) AS name, unnest([0, 1, 2]) AS place {rows})
    WHERE name IS NOT NULL
    GROUP BY name
)
SELECT
    count(*),
    [count_if(0 IN places), count_if(1 IN places), count_if(2 IN places)],
    count_if(regexp_full_match(name, '-?\d*\.\d+')),
    count_if(NOT regexp_full_match(name, '\d+')),
    count_if(regexp_full_match(name, '[a-z]{{2,}}([A-Z][a-z]+)+|[a-z_]+_(of|in|to|by|at)|(has|is)_.*')),
    count_if(name IN (SELECT name FROM kgsql_store.relations) AND NOT regexp_full_match(name, '\d+'))
FROM names, unnest(places) AS columns(place)
GROUP BY place
ORDER BY place;
