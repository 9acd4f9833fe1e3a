-- Each pair of kgsql_pairs, with up to three neighbours and values that both have, the rarest first.
INSERT INTO kgsql_store.duplicates
WITH keys AS (SELECT id, name, hash(name) >> 1 AS key FROM kgsql_store.entities WHERE id > 0),
pairs AS MATERIALIZED (
    SELECT
        if(one.name < other.name, one.id, other.id) AS head,
        if(one.name < other.name, other.id, one.id) AS tail,
        score
    FROM kgsql_pairs JOIN keys AS one ON one.key = a JOIN keys AS other ON other.key = b
),
traits AS MATERIALIZED (
    SELECT entity, text, count(*) OVER (PARTITION BY text) AS holders
    FROM (
        SELECT entity, coalesce(label, name) AS text
        FROM (
            SELECT head AS entity, tail AS id FROM kgsql_store.known
            UNION SELECT tail, head FROM kgsql_store.known
        )
        JOIN kgsql_store.named_entities USING (id)
        UNION
        SELECT entity, text FROM kgsql_store.source_values
    )
    WHERE text IS NOT NULL
)
SELECT head, tail, score, coalesce(shared, [])
FROM pairs
LEFT JOIN (
    SELECT head, tail, arg_min(one.text, (one.holders, one.text), 3) AS shared
    FROM pairs
    JOIN traits AS one ON one.entity = head
    JOIN traits AS other ON other.entity = tail AND other.text = one.text
    GROUP BY head, tail
) USING (head, tail)
