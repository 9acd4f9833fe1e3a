-- Whether every staged fact is one that kgsql put up for review. NULL if there are none.
SELECT count(judged.head) = nullif(count(*), 0)
FROM kgsql_new_facts AS staged
LEFT JOIN (
    SELECT head, relation, tail FROM kgsql_store.inferred_facts
    UNION ALL
    SELECT head, relation, tail FROM kgsql_store.suspicions WHERE {with_suspects}
) AS judged
    ON (staged.head, staged.relation, staged.tail) = (judged.head, judged.relation, judged.tail)
    AND staged.split = 'train';
