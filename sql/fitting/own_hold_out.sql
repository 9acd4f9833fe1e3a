-- Picked by a hash of names, so that the choice is the same in every database. A fact goes with
-- its copies, in whatever relation they are.
WITH copied AS MATERIALIZED (FROM kgsql_store.copy_groups),
eligible AS MATERIALIZED (
    SELECT
        f.head, f.relation, f.tail, f.truth,
        CASE WHEN c.relation IS NULL
            THEN concat_ws(chr(9), 'valid', h.name, r.name, t.name)
            ELSE concat_ws(chr(9), 'valid', least(h.name, t.name), c.first, greatest(h.name, t.name))
        END AS key
    FROM kgsql_store.facts AS f
    LEFT JOIN copied AS c USING (relation)
    JOIN kgsql_store.entities AS h ON h.id = f.head
    JOIN kgsql_store.relations AS r ON r.id = f.relation
    JOIN kgsql_store.entities AS t ON t.id = f.tail
    WHERE f.split = 'train' AND f.truth > 0.5 AND NOT f.reviewed
        AND ({targets} OR c.first IN (SELECT first FROM copied WHERE {targets}))
)
SELECT head, relation, tail, truth FROM eligible WHERE hash(key) / 2 ** 64 < {share} ORDER BY ALL
