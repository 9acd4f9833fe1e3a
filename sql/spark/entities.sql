-- Dense ids for sorted names, without bringing them to one machine as row_number() would.
-- `place` holds a name's partition above bit 33, and its position in that partition below.
WITH partitions AS (
    SELECT place >> 33 AS part, min(place) AS first_place, count(*) AS names
    FROM kgsql_store.sorted_names GROUP BY place >> 33
),
offsets AS (
    SELECT
        this.part, this.first_place,
        (SELECT coalesce(max(id), 0) + 1 FROM kgsql_constants)
            + coalesce(sum(earlier.names), 0) AS first_id
    FROM partitions AS this LEFT JOIN partitions AS earlier ON earlier.part < this.part
    GROUP BY this.part, this.first_place
)
SELECT CAST(first_id + place - first_place AS INTEGER) AS id, name
FROM kgsql_store.sorted_names JOIN offsets ON part = place >> 33
UNION ALL
SELECT id, name FROM kgsql_constants
