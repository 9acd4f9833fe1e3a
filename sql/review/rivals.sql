-- Other tails for the head and relation asked: the known ones, then the inferred ones.
SELECT t.name
FROM asked
JOIN (
    SELECT head, relation, tail, true AS is_known, truth AS chance FROM kgsql_store.known
    UNION ALL
    SELECT head, relation, tail, false, probability
    FROM kgsql_store.inferred_facts
    ANTI JOIN (SELECT * FROM kgsql_store.facts WHERE split = 'train') USING (head, relation, tail)
    WHERE probability >= 0.5
) AS rival ON rival.head = asked.head AND rival.relation = asked.relation
JOIN kgsql_store.entities AS t ON t.id = rival.tail
WHERE rival.tail <> asked.tail
ORDER BY rival.is_known DESC, rival.chance DESC, t.name
