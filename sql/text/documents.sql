-- The name and the description of each entity in `kgsql_places`. A name is a label, a value of an
-- attribute such as `title`, or else the id if that has a word in it. An RDF literal has none:
-- it is a value of its subject, which would give away a held-out fact.
WITH texts AS (
    SELECT entity AS id, text, r.name AS attribute,
        regexp_matches(r.name, '(?i)(^|[./#:])(name|title|label)$') AS is_name
    FROM {values}
    JOIN kgsql_store.relations AS r ON r.id = attribute
    WHERE number IS NULL AND date IS NULL AND entity IN (SELECT id FROM kgsql_places)
),
names AS (
    SELECT id, place, coalesce(
        label, given, if(name ^@ '"' OR NOT regexp_matches(own, '\pL{{3}}'), NULL, own)
    ) AS name
    FROM kgsql_places
    JOIN (
        SELECT *, coalesce(key, regexp_replace(name, '^https?://.*[/#]', '')) AS own
        FROM kgsql_store.named_entities
    ) USING (id)
    LEFT JOIN (SELECT id, min(text) AS given FROM texts WHERE is_name GROUP BY id) USING (id)
),
parts AS (
    SELECT
        place, left(coalesce(replace(any_value(name), '_', ' '), ''), 200) AS name,
        left(coalesce(string_agg(text, '; ' ORDER BY attribute, text), ''), 2000) AS description
    FROM names
    LEFT JOIN texts ON texts.id = names.id AND text IS DISTINCT FROM name
    GROUP BY place
)
SELECT *, concat_ws(': ', nullif(name, ''), nullif(description, '')) AS text, md5(text) AS digest
FROM parts
ORDER BY place
