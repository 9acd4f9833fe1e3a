-- In Spark's own dialect: the rows of sql/rules/compared_values.sql.
WITH texts AS (
    SELECT
        id,
        CASE WHEN name RLIKE '^".*"(@[\\w-]+|\\^\\^<[^"]*>)?$'
            THEN get_json_object(concat('[', regexp_extract(name, '^(".*")', 1), ']'), '$[0]')
            ELSE name END AS text,
        regexp_extract(name, 'XMLSchema#(\\w+)>$', 1) AS datatype
    FROM kgsql_store_entities
),
typed AS (
    SELECT
        id, text,
        CASE WHEN text RLIKE '^[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d{1,2})?$'
            THEN try_cast(text AS DOUBLE) END AS number,
        CASE
            WHEN text RLIKE '^\\d{4}-\\d\\d-\\d\\d[T ][\\d:.]+[+-]\\d\\d'
                THEN unix_micros(try_cast(text AS TIMESTAMP))
            WHEN text RLIKE '^-?\\d{4}-\\d\\d-\\d\\d' OR datatype IN ('gYear', 'gYearMonth')
                THEN timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', try_cast(
                    regexp_replace(text, '(Z|[+-]\\d\\d:\\d\\d)$', '') AS TIMESTAMP_NTZ
                ))
        END / 1e6 / 86400 AS days
    FROM texts
)
SELECT id, text, number, coalesce(days, number) AS amount, CAST(days IS NOT NULL AS INT) AS dates
FROM typed
