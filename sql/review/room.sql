-- The other answers that share a limited room with the fact asked: the known ones, then the likely.
SELECT h.name, r.name, t.name
FROM asked
JOIN kgsql_store.assumptions AS assumed USING (relation)
JOIN (
    SELECT head, relation, tail, 1 + truth AS precedence FROM kgsql_store.known
    UNION ALL
    SELECT head, relation, tail, probability FROM kgsql_store.inferred_facts
) AS rival ON rival.relation = asked.relation AND (
    (assumed.room IS NOT NULL AND rival.head = asked.head AND rival.tail <> asked.tail)
    OR (assumed.inverse_room IS NOT NULL AND rival.tail = asked.tail AND rival.head <> asked.head)
)
JOIN kgsql_store.entities AS h ON h.id = rival.head
JOIN kgsql_store.relations AS r ON r.id = rival.relation
JOIN kgsql_store.entities AS t ON t.id = rival.tail
ORDER BY rival.precedence DESC, h.name, t.name
