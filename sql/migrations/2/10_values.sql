-- Values, and the columns and rows of tables. sql/schema/values.sql describes them.
CREATE TABLE kgsql_store.source_values (
    source_id INTEGER NOT NULL,
    entity INTEGER NOT NULL,
    attribute INTEGER NOT NULL,
    text VARCHAR NOT NULL,
    number DOUBLE,
    date TIMESTAMP
);

CREATE VIEW kgsql_store.name_values AS
SELECT
    id, is_literal, text,
    CASE WHEN regexp_full_match(text, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?')
        THEN try_cast(text AS DOUBLE) END AS number,
    CASE
        WHEN datatype = 'gYear' THEN try_cast(text || '-01-01' AS TIMESTAMP)
        WHEN datatype = 'gYearMonth' THEN try_cast(text || '-01' AS TIMESTAMP)
        WHEN regexp_matches(text, '^\d{4}-\d\d-\d\d[T ][\d:.]+[+-]\d\d')
            THEN make_timestamp(epoch_us(try_cast(text AS TIMESTAMPTZ)))
        WHEN regexp_matches(text, '^-?\d{4}-\d\d-\d\d')
            THEN try_cast(regexp_replace(text, '^(-?[\d-]{10})(Z|[+-]\d\d:\d\d)$', '\1') AS TIMESTAMP)
    END AS date
FROM (
    SELECT
        id,
        name ^@ '"' AND regexp_matches(name, '"(@[\w-]+|\^\^<[^"]*>)?$') AS is_literal,
        -- The quoted part of an N-Triples literal is also a JSON string.
        CASE WHEN is_literal THEN try(regexp_extract(name, '^".*"')::JSON ->> '$')
            ELSE name END AS text,
        regexp_extract(name, '"\^\^<http://www.w3.org/2001/XMLSchema#(\w+)>$', 1) AS datatype
    FROM kgsql_store.entities
);

CREATE TABLE kgsql_store.table_columns (
    source_id INTEGER NOT NULL,
    table_name VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    in_key BOOLEAN NOT NULL,
    relation INTEGER,
    tail_type VARCHAR
);

CREATE TABLE kgsql_store.table_rows (source_id INTEGER NOT NULL, entity INTEGER NOT NULL);

CREATE VIEW kgsql_store.entity_values AS
SELECT entity, attribute, text, number, date FROM kgsql_store.source_values
UNION
SELECT known.head, known.relation, text, number, date
FROM kgsql_store.known
JOIN kgsql_store.name_values AS literals ON literals.id = known.tail
WHERE is_literal AND text IS NOT NULL
UNION
SELECT known.head, known.relation, key, try_cast(key AS DOUBLE), NULL
FROM kgsql_store.known
JOIN kgsql_store.entities ON id = known.tail
WHERE known.relation IN (SELECT relation FROM kgsql_store.table_columns WHERE kind = 'category')
    AND regexp_full_match(key, '-?(0|[1-9]\d*)(\.\d+)?');
