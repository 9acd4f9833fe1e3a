-- The keys of JSON objects in the order of their first use, each with its spellings,
-- whether it ever holds a list or an object, and whether it ever holds a number with a point.
WITH shapes AS (
    SELECT json_structure(text) AS shape, min(line) AS line FROM kgsql_json GROUP BY shape
),
members AS (
    SELECT member.key, member.type, member.value ->> '$' AS kind, line, member.id
    FROM shapes, json_each(shape) AS member
)
SELECT list_sort(list(DISTINCT key)), bool_or(type IN ('ARRAY', 'OBJECT')), bool_or(kind = 'DOUBLE')
FROM members
WHERE key IS NOT NULL
GROUP BY lower(key)
ORDER BY min((line, id));
