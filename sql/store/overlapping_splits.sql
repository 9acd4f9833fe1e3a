-- How many held-out facts are also known, and one of them.
WITH overlapping AS (
    SELECT split, count(*) AS facts, min({'head': head, 'relation': relation, 'tail': tail}) AS first
    FROM kgsql_store.facts
    SEMI JOIN kgsql_store.known USING (head, relation, tail)
    WHERE split <> 'train'
    GROUP BY split
)
SELECT split, facts, concat_ws(' ', h.name, r.name, t.name)
FROM overlapping
JOIN kgsql_store.entities AS h ON h.id = first.head
JOIN kgsql_store.relations AS r ON r.id = first.relation
JOIN kgsql_store.entities AS t ON t.id = first.tail
ORDER BY split DESC;
