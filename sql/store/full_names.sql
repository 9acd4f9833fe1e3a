-- For each name of `typed` that the graph lacks: the names that it may be short for, by the best
-- way that finds any. `names` are the graph's. An IRI's local name follows its last / or #,
-- and a literal goes by its text.
, lacking AS MATERIALIZED (SELECT * FROM typed WHERE short NOT IN (SELECT name FROM names)),
found AS (
    SELECT short, name, 1 AS way FROM lacking JOIN names ON name = iri
    UNION ALL
    SELECT short, name, 1 FROM lacking JOIN names ON name = '<' || iri || '>'
    UNION ALL
    SELECT short, name, if(name ^@ '"', 3, 2) FROM lacking JOIN (
        SELECT name, CASE
            WHEN name ^@ '"' THEN regexp_extract(name, '^"(.*)"', 1)
            ELSE regexp_extract(name, '([^/#]*?)>?$', 1)
        END AS short
        FROM names WHERE name ^@ '"' OR contains(name, '://')
    ) USING (short)
    UNION ALL
    SELECT short, name, 4 FROM lacking JOIN names ON lower(trim(name, '<>')) = lower(short)
    WHERE {caseless}
)
SELECT short, list(name ORDER BY name)
FROM (FROM found QUALIFY way = min(way) OVER (PARTITION BY short))
GROUP BY short
