-- Each subject's rdfs:label as its display name: English or untagged first, then the first given.
-- The quoted part of an N-Triples literal is also a JSON string.
SELECT
    min(line) AS line,
    c0 AS name,
    arg_min(
        try(regexp_extract(c2, '^".*"')::JSON ->> '$'),
        (regexp_matches(c2, '"@[\w-]+$') AND NOT regexp_matches(c2, '"@en(-[\w-]+)?$'), kgsql_rdf.line)
    ) AS label
FROM kgsql_rdf
WHERE c1 = 'http://www.w3.org/2000/01/rdf-schema#label' AND c2 ^@ '"'
GROUP BY c0
