-- What each entity has: a neighbour along a relation, a value, or a word of a value or a label.
-- `link` and `other` are hashes of names, so that nothing depends on the order of loads.
WITH entities AS MATERIALIZED (
    SELECT id, hash(name) >> 1 AS key, label FROM kgsql_store.named_entities
    WHERE id NOT IN (SELECT id FROM kgsql_store.name_values WHERE is_literal)
),
facts AS MATERIALIZED (
    SELECT h.key AS head, r.name AS relation, t.key AS tail, known.tail = 0 AS is_unary
    FROM kgsql_store.known
    JOIN entities AS h ON h.id = known.head
    JOIN kgsql_store.relations AS r ON r.id = known.relation
    JOIN entities AS t ON t.id = known.tail
    WHERE r.name <> '{same_as}'
),
texts AS MATERIALIZED (
    SELECT key, attribute, trim(regexp_replace(lower(strip_accents(text)), '[^\pL\pN]+', ' ', 'g')) AS text
    FROM (
        SELECT entity, name AS attribute, text
        FROM kgsql_store.entity_values JOIN kgsql_store.relations ON id = attribute
        UNION ALL
        SELECT id, '', label FROM entities WHERE label IS NOT NULL
    )
    JOIN entities ON id = entity
)
SELECT head AS entity, hash(relation, 'forward') AS link, tail AS other,
    hash(head, relation, tail) AS fact, 'fact' AS kind
FROM facts
UNION ALL
SELECT tail, hash(relation, 'backward'), head, hash(head, relation, tail), 'fact'
FROM facts WHERE NOT is_unary
UNION ALL
SELECT key, hash(attribute, 'value'), hash(text, 'value') >> 1, hash(key, attribute), 'value' FROM texts
UNION
SELECT key, hash(attribute, 'word'), hash(word, 'word') >> 1, hash(key, attribute), 'word'
FROM (SELECT *, unnest(string_split(text, ' ')[:{most_words}]) AS word FROM texts WHERE ' ' IN text)
ORDER BY ALL
